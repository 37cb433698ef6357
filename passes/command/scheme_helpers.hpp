// The functions that the operations of a compiled Scheme program call, and the definitions that some of them need.
#pragma once

#include "scheme.hpp"

#include <map>
#include <set>

namespace espalier::tree::command {

class Helpers {
public:
  /// Finds the helpers that a program needs.
  Helpers(const Compiled& program, const Expanded& expanded);
  /// Names and defines them, which must come before any other call.
  void define_all(const Spellings& spellings);

  /// The function that the operation at `node` calls.
  [[nodiscard]] std::string_view name_at(std::int32_t node) const { return names_.at(use_at(node)); }
  /// Scheme's text, which must come before the program's own definitions.
  [[nodiscard]] const std::string& definitions() const { return definitions_; }

private:
  /// An operator. A partial application has a function for each arity, so that its closure takes no list of arguments.
  struct Use {
    std::int64_t name = 0;
    std::int32_t given = 0, left = 0; ///< The parameters of the applied function, but for one that takes the rest.
    bool has_rest = false;
    auto operator<=>(const Use&) const = default;
  };

  [[nodiscard]] Use use_at(std::int32_t node) const;
  [[nodiscard]] std::string_view define(const Use& use, bool is_taken);

  const Compiled& program_;
  const Expanded& expanded_;
  std::shared_ptr<std::deque<std::string>> texts_;
  std::vector<std::int32_t> function_of_; ///< By variable: the global function that it names, or -1.
  std::vector<bool> is_global_;           ///< By variable: whether the program defines or assigns it as a global.
  std::map<Use, std::string_view> names_;
  std::string definitions_;
};

} // namespace espalier::tree::command
