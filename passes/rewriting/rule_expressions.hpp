// The guards and computed leaves in the text of a rule. They are written as in Scheme, on 64-bit integers.
#pragma once

#include "../checked_arithmetic.hpp"
#include "../documents/internal.hpp"
#include "../unchecked.hpp"

#include <espalier/tree_rules.hpp>

#include <set>

namespace espalier::tree {

using IntegerExpression = std::function<PartialInteger(const Match&)>;
using TestExpression = std::function<Truth(const Match&)>;

/// The text of a file of rules.
struct RuleText {
  explicit RuleText(const Source& read);

  [[noreturn]] void fail(std::int32_t node, std::string_view problem) const;
  [[nodiscard]] const Datum& datum(std::int32_t node) const { return document.data[node]; }
  [[nodiscard]] std::vector<std::int32_t> children(std::int32_t node) const;
  /// The symbol that a list starts with. It is empty for any other datum.
  [[nodiscard]] std::string_view head(std::int32_t node) const;

  const Source& source;
  Document document;
  std::vector<std::int32_t> end;
};

/// Reads the expressions of one rule, whose left side has `names` for its subtrees.
class ExpressionReader {
public:
  ExpressionReader(const RuleText& text, Symbols& symbols, const std::set<std::string>& names)
      : text_(text), symbols_(symbols), names_(names) {}

  IntegerExpression integer(std::int32_t node);
  TestExpression test(std::int32_t node);

  std::set<std::string> integers; ///< The names whose values the expressions so far use.

private:
  [[nodiscard]] std::string name_at(std::int32_t node) const;
  [[nodiscard]] std::vector<std::int32_t> operands(std::int32_t node, std::size_t least, std::size_t most) const;
  IntegerExpression arithmetic(std::int32_t node);
  TestExpression comparison(std::int32_t node);
  TestExpression logic(std::int32_t node);

  const RuleText& text_;
  Symbols& symbols_;
  const std::set<std::string>& names_;
};

} // namespace espalier::tree
