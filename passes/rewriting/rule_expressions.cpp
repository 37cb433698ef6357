#include "rule_expressions.hpp"

#include <map>

namespace espalier::tree {
namespace {

using Integer = Exp<std::int64_t>;
constexpr std::size_t any_number = SIZE_MAX;

const std::map<std::string_view, PartialInteger (*)(const Integer&, const Integer&)> binary_arithmetic{
    {"+", checked_integers::add},
    {"-", checked_integers::subtract},
    {"*", checked_integers::multiply},
    {"quotient", checked_integers::quotient},
    {"remainder", checked_integers::remainder},
    {"modulo", checked_integers::modulo},
    {"min", checked_integers::lesser},
    {"max", checked_integers::greater}};

const std::map<std::string_view, std::function<Truth(const Integer&, const Integer&)>> comparisons{
    {"=", std::equal_to{}},
    {"<", std::less{}},
    {">", std::greater{}},
    {"<=", std::less_equal{}},
    {">=", std::greater_equal{}}};

} // namespace

RuleText::RuleText(const Source& read) : source(read), document(read_sexp(read)), end(subtree_ends(document.depth)) {}

void RuleText::fail(std::int32_t node, std::string_view problem) const { source.fail(datum(node).offset, problem); }

std::vector<std::int32_t> RuleText::children(std::int32_t node) const {
  std::vector<std::int32_t> found;
  for (std::int32_t child = node + 1; child < end[node]; child = end[child]) found.push_back(child);
  return found;
}

std::string_view RuleText::head(std::int32_t node) const {
  const bool has_head = datum(node).kind == Kind::list && end[node] > node + 1 && datum(node + 1).kind == Kind::symbol;
  return has_head ? datum(node + 1).text : "";
}

std::string ExpressionReader::name_at(std::int32_t node) const {
  std::string name(text_.datum(node).text);
  if (!names_.contains(name)) text_.fail(node, "the name of a subtree on the left side, such as ?a, must come here");
  return name;
}

std::vector<std::int32_t> ExpressionReader::operands(std::int32_t node, std::size_t least, std::size_t most) const {
  std::vector<std::int32_t> found = text_.children(node);
  found.erase(found.begin());
  if (found.size() < least || found.size() > most) {
    text_.fail(node, std::string(text_.head(node)) + " takes " + (least < most ? "at least " : "") +
                         std::to_string(least) + (least == 1 ? " operand" : " operands"));
  }
  if (!found.empty() && text_.datum(found.back()).is_tail) text_.fail(found.back(), "an operand cannot follow a dot");
  return found;
}

IntegerExpression ExpressionReader::integer(std::int32_t node) {
  if (const std::optional<std::int64_t> constant = integer_of(text_.datum(node)))
    return [value = *constant](const Match&) { return PartialInteger{value, true}; };
  if (text_.datum(node).text.starts_with('?')) {
    return [name = *integers.insert(name_at(node)).first](const Match& match) {
      return PartialInteger{match(name).value, match(name).label == integer_label};
    };
  }
  if (text_.head(node) != "size") return arithmetic(node);
  return
      [name = name_at(operands(node, 1, 1)[0])](const Match& match) { return PartialInteger{match(name).size, true}; };
}

IntegerExpression ExpressionReader::arithmetic(std::int32_t node) {
  const auto known = binary_arithmetic.find(text_.head(node));
  if (known == binary_arithmetic.end()) {
    text_.fail(node, "an integer must come here: a number of 64 bits, a name such as ?a, or a list that starts with +, "
                     "-, *, quotient, remainder, modulo, min, max or size");
  }
  const bool divides = known->first.size() > 3;
  std::vector<IntegerExpression> terms;
  for (const std::int32_t operand : operands(node, divides ? 2 : 1, divides ? 2 : any_number))
    terms.push_back(integer(operand));
  if (known->first == "-" && terms.size() == 1)
    terms.insert(terms.begin(), [](const Match&) { return PartialInteger{0, true}; });
  return [terms, combine = known->second](const Match& match) {
    PartialInteger total = terms[0](match);
    for (const IntegerExpression& each : std::span(terms).subspan(1)) {
      const PartialInteger operand = each(match);
      const PartialInteger both = combine(total.value, operand.value);
      total = {both.value, total.exists & operand.exists & both.exists};
    }
    return total;
  };
}

TestExpression ExpressionReader::test(std::int32_t node) {
  const std::string_view head = text_.head(node);
  if (comparisons.contains(head)) return comparison(node);
  if (head == "and" || head == "or" || head == "not") return logic(node);
  if (head == "integer?" || head == "leaf?") {
    return [name = name_at(operands(node, 1, 1)[0]), asks_size = head == "leaf?"](const Match& match) {
      return asks_size ? match(name).size == 1 : match(name).label == integer_label;
    };
  }
  if (head != "is?")
    text_.fail(node,
               "a test must come here: a list that starts with =, <, >, <=, >=, and, or, not, integer?, leaf? or is?");
  const std::vector<std::int32_t> both = operands(node, 2, 2);
  const Datum& label = text_.datum(both[1]);
  if (is_container(label.kind) || label.text.starts_with('?') || integer_of(label))
    text_.fail(both[1], "a label, such as a symbol, must come here");
  return [name = name_at(both[0]), wanted = symbols_.intern(label.text)](const Match& match) {
    return match(name).label == wanted;
  };
}

TestExpression ExpressionReader::comparison(std::int32_t node) {
  std::vector<IntegerExpression> terms;
  for (const std::int32_t operand : operands(node, 2, any_number)) terms.push_back(integer(operand));
  return [terms, holds = comparisons.at(text_.head(node))](const Match& match) {
    Truth all = true;
    for (std::size_t k = 1; k < terms.size(); ++k) {
      const PartialInteger left = terms[k - 1](match);
      const PartialInteger right = terms[k](match);
      all = all & left.exists & right.exists & holds(left.value, right.value);
    }
    return all;
  };
}

TestExpression ExpressionReader::logic(std::int32_t node) {
  const std::string head(text_.head(node));
  std::vector<TestExpression> tests;
  for (const std::int32_t operand : operands(node, 1, head == "not" ? 1 : any_number)) tests.push_back(test(operand));
  return [tests, head](const Match& match) {
    Truth total = tests[0](match);
    for (const TestExpression& each : std::span(tests).subspan(1))
      total = head == "and" ? total & each(match) : total | each(match);
    return head == "not" ? !total : total;
  };
}

} // namespace espalier::tree
