// The passes on C and C++, against libclang.
#include "support/configurations.hpp"
#include "trees/clang_tree.hpp"

#include <espalier/tree_passes.hpp>

namespace tree = es::tree;
namespace role = tree::role;

namespace {

const std::vector<ClangTree>& headers() {
  static const auto parsed = [] {
    std::string c_headers = "#define _GNU_SOURCE\n";
    for (const char* name :
         {"ctype", "elf", "fenv", "math", "netdb", "pthread", "signal", "stdio", "stdlib", "unistd", "wctype",
          "linux/bpf", "linux/ethtool", "linux/if_link", "linux/nl80211", "linux/perf_event", "linux/videodev2"})
      c_headers += std::string("#include <") + name + ".h>\n";
    std::vector<ClangTree> both;
    both.emplace_back("headers.c", c_headers);
    both.emplace_back("headers.cpp", cpp_headers);
    return both;
  }();
  return parsed;
}

using Number = es::Exp<std::int64_t>;
using tree::Known;

// An operator's name is libclang's number for it, and a cast's is the place of its type here.
constexpr std::array integer_types{CXType_Int, CXType_UInt, CXType_Long, CXType_LongLong};
constexpr int first_cast = 0, first_unary = 10, first_binary = 30;

tree::Language c_language() {
  tree::Language c{.zero_is_false = true};
  const auto unary = [&](int name, auto function) {
    c.operators.push_back({.name = name, .unary = [=](const Known& a) {
                             return Known::of_integer(es::cast<std::int64_t>(function(a.number)));
                           }});
  };
  const auto binary = [&](int name, auto function) {
    c.operators.push_back({.name = first_binary + name, .binary = [=](const Known& a, const Known& b) {
                             const bool divides = name == CXBinaryOperator_Div || name == CXBinaryOperator_Rem;
                             const es::Exp<bool> is_valid = divides ? b.number != 0 : es::Exp<bool>(true);
                             return Known::of_integer(
                                 es::cond(is_valid, es::cast<std::int64_t>(function(a.number, b.number)), 0), is_valid);
                           }});
  };
  unary(first_cast, es::cast<std::int32_t>);
  unary(first_cast + 1, es::cast<std::uint32_t>);
  unary(first_cast + 2, es::cast<std::int64_t>);
  unary(first_cast + 3, es::cast<std::int64_t>);
  unary(first_unary + CXUnaryOperator_Minus, std::negate{});
  unary(first_unary + CXUnaryOperator_Not, std::bit_not{});
  unary(first_unary + CXUnaryOperator_LNot, [](const Number& a) { return a == 0; });
  binary(CXBinaryOperator_Add, std::plus{});
  binary(CXBinaryOperator_Sub, std::minus{});
  binary(CXBinaryOperator_Mul, std::multiplies{});
  binary(CXBinaryOperator_Div, std::divides{});
  binary(CXBinaryOperator_Rem, std::modulus{});
  binary(CXBinaryOperator_And, std::bit_and{});
  binary(CXBinaryOperator_Or, std::bit_or{});
  binary(CXBinaryOperator_Xor, std::bit_xor{});
  binary(CXBinaryOperator_LT, std::less{});
  binary(CXBinaryOperator_GT, std::greater{});
  binary(CXBinaryOperator_EQ, std::equal_to{});
  binary(CXBinaryOperator_Shl, [](const Number& a, const Number& b) { return a << b; });
  binary(CXBinaryOperator_Shr, [](const Number& a, const Number& b) { return a >> b; });
  return c;
}

std::optional<std::int64_t> evaluated(CXCursor cursor) {
  const std::unique_ptr<void, void (*)(CXEvalResult)> result(clang_Cursor_Evaluate(cursor), clang_EvalResult_dispose);
  if (!result || clang_EvalResult_getKind(result.get()) != CXEval_Int) return std::nullopt;
  return clang_EvalResult_getAsLongLong(result.get());
}

/// Each integer expression of a tree that is made of literals and our operators, as a root.
class Expressions {
public:
  Expressions(const ClangTree& clang, const tree::Language& language) : clang_(clang), language_(language) {
    for (int node = 0; node < std::ssize(clang.cursors); ++node) {
      const std::size_t before = depth.size();
      if (clang.size[node] > 2 && add(node, 0)) {
        roots.push_back(node);
      } else {
        depth.resize(before);
        roles.resize(before);
        value.resize(before);
      }
    }
  }

  Ints depth, roots;
  std::vector<std::uint8_t> roles;
  Longs value;

private:
  bool write(int level, std::uint8_t own, std::int64_t number) {
    depth.push_back(level);
    roles.push_back(own);
    value.push_back(number);
    return own != role::operation || std::ranges::count(language_.operators, number, &tree::Operator::name) > 0;
  }

  bool add(int node, int level) {
    const CXCursor cursor = clang_.cursors[node];
    const CXCursorKind kind = clang_getCursorKind(cursor);
    const auto* const type = std::ranges::find(integer_types, clang_getCanonicalType(clang_getCursorType(cursor)).kind);
    if (type == integer_types.end()) return false;
    if (kind == CXCursor_IntegerLiteral) return write(level, role::integer, evaluated(cursor).value());
    write(level++, role::operation, first_cast + (type - integer_types.begin()));
    bool is_known = (kind == CXCursor_ParenExpr || kind == CXCursor_UnexposedExpr || kind == CXCursor_CStyleCastExpr) &&
                    clang_.size[node] > 1 && clang_.size[node + 1] + 1 == clang_.size[node];
    if (kind == CXCursor_UnaryOperator)
      is_known = write(level++, role::operation, first_unary + clang_getCursorUnaryOperatorKind(cursor));
    if (kind == CXCursor_BinaryOperator)
      is_known = write(level++, role::operation, first_binary + clang_getCursorBinaryOperatorKind(cursor));
    if (kind == CXCursor_ConditionalOperator) is_known = write(level++, role::condition, 0);
    for (int child = node + 1; is_known && child < node + clang_.size[node]; child += clang_.size[child])
      is_known = add(child, level);
    return is_known;
  }

  const ClangTree& clang_;
  const tree::Language& language_;
};

} // namespace

TEST_CASE("parents, sizes and enclosing functions are those of the cursors") {
  for (const ClangTree& clang : headers()) {
    REQUIRE(clang.depth.size() > 15000);
    std::vector<bool> is_function;
    for (std::size_t node = 0; node < clang.depth.size(); ++node) is_function.push_back(clang.is_function(node));
    const auto depth = es::use(clang.depth);
    expect(tree::parents(depth), clang.parent);
    expect(tree::subtree_sizes(depth), clang.size);
    expect(tree::closest_ancestor(depth, es::use(is_function)), clang.function);
  }
}

TEST_CASE("folded integer expressions have the evaluator's values") {
  const tree::Language c = c_language();
  std::size_t total = 0;
  for (const ClangTree& clang : headers()) {
    const Expressions expressions(clang, c);
    std::vector<std::tuple<std::uint8_t, std::int64_t>> wanted;
    for (const int root : expressions.roots) wanted.emplace_back(role::integer, evaluated(clang.cursors[root]).value());
    const tree::Syntax syntax{es::use(expressions.depth), es::use(expressions.roles), es::use(expressions.value)};
    const tree::Program folded = tree::fold_constants(tree::resolve(syntax, c), c);
    expect(es::zip(folded.role, folded.value), wanted);
    total += wanted.size();
  }
  MESSAGE(total, " expressions");
  CHECK(total > 400);
}
