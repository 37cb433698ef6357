// Scheme's operators, for constant folding on 64-bit integers. A result that would overflow or raise is left unknown.
#include "../checked_arithmetic.hpp"
#include "scheme.hpp"

#include <espalier/tree_passes.hpp>

namespace espalier::tree::command {
namespace {

using Number = Exp<std::int64_t>;
using Truth = Exp<bool>;
using enum Operator::Failure;

Truth is_integer(const Known& value) { return value.is(Known::integer); }

PartialInteger exact_quotient(const Number& a, const Number& b) {
  const auto [whole, exists] = checked_integers::quotient(a, b);
  return {whole, exists & (whole * b == a)};
}

Known only_if(const Truth& applies, const PartialInteger& result) {
  return Known::of_integer(result.value, applies & result.exists);
}

class Definitions {
public:
  Definitions() {
    using namespace checked_integers;
    const auto same = [](const Number& a) { return PartialInteger{a, true}; };
    arithmetic("+", same, add, on_other_types).identity = 0;
    arithmetic("*", same, multiply, on_other_types).identity = 1;
    arithmetic("-", [](const Number& a) { return subtract(0, a); }, subtract, on_other_types);
    arithmetic("/", [](const Number& a) { return PartialInteger{a, (a == 1) | (a == -1)}; }, exact_quotient);
    arithmetic("min", same, lesser);
    arithmetic("max", same, checked_integers::greater);
    arithmetic("quotient", {}, quotient);
    arithmetic("remainder", {}, checked_integers::remainder);
    arithmetic("modulo", {}, modulo);
    arithmetic("abs", [](const Number& a) { return PartialInteger{abs(a), a != INT64_MIN}; }, {});
    comparison("=", std::equal_to{});
    comparison("<", std::less{});
    comparison(">", std::greater{});
    comparison("<=", std::less_equal{});
    comparison(">=", std::greater_equal{});
    test("zero?", [](const Number& a) { return a == 0; });
    test("positive?", [](const Number& a) { return a > 0; });
    test("negative?", [](const Number& a) { return a < 0; });
    test("even?", [](const Number& a) { return (a & 1) == 0; });
    test("odd?", [](const Number& a) { return (a & 1) == 1; });
    define("not", {.unary = [](const Known& a) { return Known::of_truth(a.is(Known::no)); }, .failure = never});
    // Whether two large integers are `eq?` is up to the system.
    for (const std::string_view name : {"eq?", "eqv?", "equal?"}) {
      const auto equal = [name](const Known& a, const Known& b) {
        const Truth is_certain = name != "eq?" ? Truth(true) : (a.number < INT32_MAX) & (a.number > INT32_MIN);
        return Known::of_truth(a.number == b.number, is_integer(a) & is_integer(b) & is_certain);
      };
      define(name, {.binary = equal, .failure = never});
    }
    // These are never folded, but a dead binding of their results can be removed.
    const auto of_one = [](const Known&) { return Known{}; };
    const auto of_two = [](const Known&, const Known&) { return Known{}; };
    define("cons", {.binary = of_two, .failure = never});
    define("list", {.unary = of_one, .binary = of_two, .is_variadic = true, .failure = never});
    define("null?", {.unary = of_one, .failure = never});
    define("pair?", {.unary = of_one, .failure = never});
    language.partial = define(helper("%partial"), {.binary = of_two, .is_variadic = true, .failure = never}).name;
    language.box = define(helper("box"), {.unary = of_one, .failure = never}).name;
    language.unbox = define(helper("unbox"), {.unary = of_one, .failure = never}).name;
    language.set_box = symbols.intern(helper("set-box!"));
  }

  Symbols symbols;
  Language language;

private:
  using OfOne = std::function<PartialInteger(const Number&)>;
  using OfTwo = std::function<PartialInteger(const Number&, const Number&)>;

  static std::string helper(const std::string& name) { return name + '\0'; }

  Operator& define(std::string_view name, Operator meaning) {
    meaning.name = symbols.intern(name);
    return language.operators.emplace_back(std::move(meaning));
  }

  Operator& arithmetic(std::string_view name, const OfOne& unary, const OfTwo& binary,
                       Operator::Failure failure = sometimes) {
    Operator& made = define(name, {.is_variadic = unary && binary, .failure = failure, .gives_number = true});
    if (unary) made.unary = [=](const Known& a) { return only_if(is_integer(a), unary(a.number)); };
    if (binary)
      made.binary = [=](const Known& a, const Known& b) { return only_if(is_integer(b), binary(a.number, b.number)); };
    return made;
  }

  /// Defines a chained comparison. Its result carries the last operand, with which the next operand is compared.
  void comparison(std::string_view name, const std::function<Truth(const Number&, const Number&)>& holds) {
    const auto chained = [=](const Known& a, const Known& b) {
      return Known{Known::of_truth(!a.is(Known::no) && holds(a.number, b.number), is_integer(b)).type, b.number};
    };
    define(name, {.binary = chained, .is_variadic = true});
  }

  void test(std::string_view name, const std::function<Truth(const Number&)>& holds) {
    define(name, {.unary = [=](const Known& a) { return Known::of_truth(holds(a.number), is_integer(a)); }});
  }
};

const Definitions& definitions() {
  static const Definitions all;
  return all;
}

} // namespace

Symbols scheme_symbols() { return definitions().symbols; }
const Language& scheme_language() { return definitions().language; }

} // namespace espalier::tree::command
