// A subset of Scheme, as a language for the passes.
#pragma once

#include "../documents/internal.hpp"

#include <espalier/tree_conversion.hpp>

namespace espalier::tree {
struct Language;
}

namespace espalier::tree::command {

/// The columns of a `Syntax`, on the host.
struct Code {
  std::vector<std::int32_t> depth;
  std::vector<std::uint8_t> role;
  std::vector<std::int64_t> value;
};

/// A view of the columns of a `Program` that has been computed.
struct Compiled {
  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(depth.size()); }
  [[nodiscard]] bool is(std::int32_t node, std::uint8_t wanted) const {
    return node >= 0 && node < size() && role[node] == wanted;
  }
  std::span<const std::int32_t> depth;
  std::span<const std::uint8_t> role;
  std::span<const std::int64_t> value;
  std::span<const std::int32_t> source, names;
  std::vector<std::int32_t> end = subtree_ends(depth);
};

// Special values of nodes, which the passes keep without reading them. The value of any other constant is its node in
// `Expanded::data`.
inline constexpr std::int64_t unspecified = -1; ///< The constant that `(if #f #f)` gives.
/// Marks a function whose last parameter takes the remaining arguments.
inline constexpr std::int64_t has_rest_parameter = 1;
inline constexpr std::int64_t from_definitions = 1; ///< Marks a recursive block that was written as definitions.
inline constexpr std::int64_t from_letrec = 2; ///< Marks a `letrec`, whose initial values may be computed in any order.

// An `import` or a `define-record-type` is kept as it was written, in a node of the role `other` whose value is its
// node in `Expanded::data`. Its children assign the names that it defines. Inside a body, one more child collects their
// values.

/// The language that a file's `import` asks for.
enum class Dialect : std::uint8_t { chez, r6rs, r7rs };

/// A hidden name, which no program can write, ends in a zero byte and a number. This returns the part before them.
inline std::string_view spelling(std::string_view name) { return name.substr(0, name.find('\0')); }

/// The initial symbol table. Every table starts from it, so that each operator's name has the same number in all.
Symbols scheme_symbols();
const Language& scheme_language();

struct Expanded {
  Code code;
  Document data; ///< The constants and declarations, as the output will have them.
  Symbols symbols = scheme_symbols();
  /// The first node of each top-level form of the file. A `begin` form gives several roots.
  std::vector<std::int32_t> form_starts;
  Dialect dialect = Dialect::chez;
};

/// Refuses the strings, characters, bytevectors and names that Scheme cannot read, or would read differently than we
/// do.
void check_scheme_data(const Document& document, const Source& source);
/// Checks a program, and writes its derived forms in terms of the roles.
Expanded expand_scheme(const Document& document, const Source& source);
/// Whether the dialect has syntax of this name, which a pass must not take for a function.
bool is_keyword(std::string_view name, Dialect dialect);

/// Whether the output uses this keyword, so that no variable may shadow it.
bool is_written_keyword(std::string_view name);

/// How each variable of a program is written: by its own name, unless the passes have made that name refer to another
/// variable.
struct Spellings {
  std::vector<std::string_view> of_variable;
  std::shared_ptr<std::deque<std::string>> made_up = std::make_shared<std::deque<std::string>>();
};
Spellings spell_variables(const Compiled& program, const Symbols& symbols);

/// The program's text, with the definitions of the helpers that it needs.
std::string unparse_scheme(const Compiled& program, const Expanded& expanded, int threads = 1);

} // namespace espalier::tree::command
