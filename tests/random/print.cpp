// Writes a program as C++, with a statement for each operation in the order in which `build` makes them.
#include "random/program.hpp"

#include <cctype>

namespace random_programs {
namespace {

using Names = std::map<Id, std::string>;

/// The text of a production, with its operands in place of the words `a` to `d`.
std::string filled(const std::string& text, const std::vector<std::string>& operands) {
  const auto is_in_word = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto k = static_cast<std::size_t>(text[at] - 'a');
    const bool is_operand = k < operands.size() && !is_in_word(at - 1) && !is_in_word(at + 1);
    result += is_operand ? operands[k] : std::string(1, text[at]);
  }
  return result;
}

class Printer {
public:
  explicit Printer(const Program& program) : program_(program) {}

  void body(Id id, Names names, const std::string& indent) {
    const std::string result = name_of(id, names, indent);
    text += indent + "return " + result + ";\n";
  }

  std::string text;

private:
  std::string fresh(const char* prefix) { return prefix + std::to_string(++count_); }

  std::string name_of(Id id, Names& names, const std::string& indent) {
    if (const auto known = names.find(id); known != names.end()) return known->second;
    const Node& node = program_[id];
    if (node.kind == Node::Kind::number) return std::to_string(node.number);
    if (node.kind == Node::Kind::function) return function(node, names, indent);
    std::vector<std::string> operands(node.operands.size());
    for (const bool functions : {false, true}) {
      for (std::size_t k = 0; k < operands.size(); ++k) {
        if (node.production->holes[k].is_function() == functions)
          operands[k] = name_of(node.operands[k], names, indent);
      }
    }
    std::string code = filled(node.production->text, operands);
    if (node.production->is_constant() && code.size() < 20) return code;
    const std::string name = fresh("t");
    text += indent + "const " + node.type->name + " " + name + " = " + code + ";\n";
    return names[id] = name;
  }

  std::string function(const Node& node, Names names, const std::string& indent) {
    std::string name = fresh("f");
    text += indent + "const auto " + name + " = [&](";
    for (std::size_t k = 0; k + 1 < node.operands.size(); ++k) {
      const Id parameter = node.operands[k];
      names[parameter] = fresh("x");
      text += std::string(k > 0 ? ", " : "") + program_[parameter].type->name + " " + names[parameter];
    }
    text += ") {\n";
    body(node.operands.back(), names, indent + "  ");
    text += indent + "};\n";
    return name;
  }

  const Program& program_;
  int count_ = 0;
};

} // namespace

std::string print(const Program& program) {
  Names names;
  for (const Variable& input : grammar().inputs) names.emplace(names.size(), input.name);
  Printer printer(program);
  printer.body(program.result, names, "  ");
  return printer.text;
}

} // namespace random_programs
