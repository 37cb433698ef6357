#include "opcode.hpp"

#include <map>
#include <sstream>
#include <stdexcept>

namespace simulator::ptx {

Opcode::Opcode(std::string text) : text_(std::move(text)) {
  static const std::map<std::string, Type> types = [] {
    std::map<std::string, Type> all{{"pred", {'p', 1}}, {"f32", {'f', 32}}, {"f64", {'f', 64}}};
    for (const char kind : {'b', 'u', 's'}) {
      for (const unsigned bits : {8U, 16U, 32U, 64U}) all[kind + std::to_string(bits)] = {.kind = kind, .bits = bits};
    }
    return all;
  }();
  std::istringstream parts(text_);
  std::getline(parts, name_, '.');
  for (std::string part; std::getline(parts, part, '.');)
    types.contains(part) ? types_.push_back(types.at(part)) : modifiers_.push_back(part);
}

Type Opcode::type(std::size_t number) const {
  require(number < types_.size());
  return types_[number];
}

bool Opcode::take(std::string_view modifier) { return std::erase(modifiers_, modifier) > 0; }

std::optional<std::size_t> Opcode::take_one_of(std::initializer_list<std::string_view> modifiers) {
  for (std::size_t k = 0; const std::string_view modifier : modifiers) {
    if (take(modifier)) return k;
    ++k;
  }
  return std::nullopt;
}

void Opcode::refuse() const { throw std::runtime_error("the PTX instruction " + text_ + " is not simulated"); }

void Opcode::require(bool holds) const {
  if (!holds) refuse();
}

} // namespace simulator::ptx
