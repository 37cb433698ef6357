#include "module.hpp"

#include <cctype>
#include <set>
#include <stdexcept>

namespace simulator::ptx {
namespace {

constexpr Bits poisoned_register = 0x0101010101010101U * poison;

bool is_in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view("_$%.-\"").find(c) != std::string_view::npos;
}

std::vector<std::string> tokens_of(std::string_view text) {
  std::vector<std::string> tokens;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("//")) {
      length = std::min(text.find('\n'), text.size());
    } else if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
      while (is_in_word(text[0]) && length < text.size() && is_in_word(text[length])) ++length;
      tokens.emplace_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

/// A floating number is written as its bits, after `0f` or `0d`.
Bits number_of(const std::string& word) {
  const bool is_floating =
      word.size() > 2 && word[0] == '0' && std::string_view("fFdD").find(word[1]) != std::string_view::npos;
  return is_floating ? std::stoull(word.substr(2), nullptr, 16) : std::stoull(word, nullptr, 0);
}

class Reader {
public:
  explicit Reader(std::string_view text) : tokens_(tokens_of(text)) {}

  Module run() {
    while (next_ < tokens_.size()) {
      const std::string word = take();
      if (word == ".version" || word == ".target" || word == ".address_size") {
        take();
      } else if (word == ".entry" || word == ".func") {
        read_function(word == ".entry");
      } else if (word == ".global" || word == ".shared") {
        read_array(word == ".shared");
      } else if (word != ".visible") {
        refuse(word);
      }
    }
    return std::move(module_);
  }

private:
  struct Variable {
    std::string name;
    std::size_t bytes;
  };

  [[noreturn]] static void refuse(const std::string& word) {
    throw std::runtime_error("the PTX has an unexpected " + word);
  }
  const std::string& take() { return tokens_.at(next_++); }
  bool take_if(std::string_view word) {
    const bool is_there = tokens_.at(next_) == word;
    next_ += is_there ? 1 : 0;
    return is_there;
  }
  void expect(std::string_view word) {
    if (!take_if(word)) refuse(take());
  }
  /// Calls `read_item` for each item of a list, up to its `end`.
  template <class Read> void read_list(std::string_view end, const Read& read_item) {
    for (bool is_first = true; !take_if(end); is_first = false) {
      if (!is_first) expect(",");
      read_item();
    }
  }

  Variable read_variable() {
    if (take_if(".align")) take();
    Variable variable{.name = {}, .bytes = Opcode(take()).type().bits / 8};
    variable.name = take();
    if (take_if("[")) read_list("]", [&] { variable.bytes *= number_of(take()); });
    return variable;
  }

  void read_array(bool is_shared) {
    const auto [name, bytes] = read_variable();
    std::vector<std::byte>& tables = module_.tables;
    const std::size_t start = (tables.size() + 15) / 16 * 16;
    symbols_[name] = is_shared ? SharedMemory::address_of(module_.shared.size()) : table_memory + start;
    if (is_shared) {
      module_.shared.push_back({.elements = bytes, .element_bytes = 1});
    } else {
      tables.resize(start);
      expect("=");
      expect("{");
      read_list("}", [&] { tables.push_back(static_cast<std::byte>(number_of(take()))); });
      tables.resize(start + bytes);
    }
    expect(";");
  }

  Slot new_slot(const std::string& name, Bits first_value) {
    function_.registers.push_back(first_value);
    return slots_[name] = function_.registers.size() - 1;
  }

  Slot read_into_frame() {
    const auto [name, bytes] = read_variable();
    const Slot slot = new_slot(name, function_.frame_bytes);
    function_.in_frame[slot] = bytes;
    function_.frame_bytes += (bytes + 15) / 16 * 16;
    return slot;
  }

  void read_parameters(std::vector<Slot>& slots) {
    read_list(")", [&] {
      expect(".param");
      slots.push_back(read_into_frame());
    });
  }

  void read_function(bool is_kernel) {
    function_ = {.is_kernel = is_kernel};
    slots_.clear();
    for (const char* special : {"%tid.x", "%ctaid.x", "%lanemask_lt"}) new_slot(special, 0);
    if (take_if("(")) read_parameters(function_.results);
    const std::string name = take();
    expect("(");
    read_parameters(function_.parameters);
    while (take_if(".maxntid") || take_if(".minnctapersm") || take_if(",")) take();
    if (take_if(";")) return;
    expect("{");
    for (int depth = 1; depth > 0;) {
      if (take_if("{")) {
        ++depth;
      } else if (take_if("}")) {
        --depth;
      } else {
        read_line();
      }
    }
    module_.functions.emplace(name, std::move(function_));
  }

  // Two blocks that declare the same name share one register, since no block relies on an outer one that it hides.
  void read_registers() {
    take();
    read_list(";", [&] {
      const std::string name = take();
      if (!take_if("<"))
        registers_.insert(name);
      else
        read_list(">", [&] { register_ranges_[name] = number_of(take()); });
    });
  }

  void read_line() {
    if (take_if(".reg")) {
      read_registers();
    } else if (take_if(".shared")) {
      read_array(/*is_shared=*/true);
    } else if (take_if(".local") || take_if(".param")) {
      read_into_frame();
      expect(";");
    } else if (take_if(".pragma")) {
      read_list(";", [&] { take(); });
    } else if (tokens_.at(next_ + 1) == ":") {
      function_.labels[take()] = function_.statements.size();
      take();
    } else {
      read_statement();
    }
  }

  void read_statement() {
    const bool is_predicated = take_if("@");
    const bool runs_if = !take_if("!");
    const std::optional<Slot> predicate = is_predicated ? std::optional(slot_of(take())) : std::nullopt;
    Statement statement{.opcode = Opcode(take()), .predicate = predicate, .runs_if = runs_if};
    const bool has_label = statement.opcode.name() == "bra" || statement.opcode.name() == "call";
    read_list(";", [&] { statement.operands.push_back(read_operand(has_label)); });
    function_.statements.push_back(std::move(statement));
  }

  Operand read_operand(bool has_label) {
    Operand operand;
    const auto read_member = [&] { operand.slots.push_back(slot_of(take())); };
    if (take_if("{")) {
      read_list("}", read_member);
    } else if (take_if("(")) {
      read_list(")", read_member);
    } else if (take_if("[")) {
      read_member();
      if (take_if("+")) operand.offset = number_of(take());
      expect("]");
    } else if (has_label) {
      operand.label = take();
    } else {
      read_member();
    }
    return operand;
  }

  Slot slot_of(const std::string& word) {
    if (const auto known = slots_.find(word); known != slots_.end()) return known->second;
    if (symbols_.contains(word)) return new_slot(word, symbols_.at(word));
    if (word[0] == '-' || std::isdigit(static_cast<unsigned char>(word[0])) != 0)
      return new_slot(word, number_of(word));
    const std::size_t stem = word.find_last_not_of("0123456789") + 1;
    const auto range = register_ranges_.find(word.substr(0, stem));
    const bool is_in_range =
        range != register_ranges_.end() && stem < word.size() && number_of(word.substr(stem)) < range->second;
    if (!is_in_range && !registers_.contains(word) && word != "_") refuse(word);
    return new_slot(word, poisoned_register);
  }

  std::vector<std::string> tokens_;
  std::size_t next_ = 0;
  Module module_;
  std::map<std::string, Address> symbols_;
  std::set<std::string> registers_;
  std::map<std::string, Bits> register_ranges_; ///< The number of registers that begin with each name.
  Function function_;
  std::map<std::string, Slot> slots_; ///< Those of `function_`.
};

} // namespace

Module read_module(std::string_view text) { return Reader(text).run(); }

} // namespace simulator::ptx
