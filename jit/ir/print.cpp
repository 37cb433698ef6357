// The printer finds the fields through `ESPALIER_IR_FIELDS`, so it shows every one. It leaves out only flags that are
// false, and lists and optional fields that are empty.
#include "ir/print.hpp"

#include "ir/rewrite.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail::ir {
namespace {

std::string list(std::span<const Id> ids) { return ids.empty() ? "" : fmt::format("%{}", fmt::join(ids, " %")); }

const char* word_for(Op op) { return name_of(op); }
const char* word_for(Type type) { return name_of(type); }

const char* word_for(Storage storage) {
  switch (storage) {
  case Storage::fusible: return "fusible";
  case Storage::stored: return "stored";
  case Storage::transposed: return "transposed";
  case Storage::before_update: return "before_update";
  case Storage::view: break;
  }
  return "view";
}

const char* word_for(VariableRole role) {
  switch (role) {
  case VariableRole::value: return "value";
  case VariableRole::extent: return "extent";
  case VariableRole::fault: return "fault";
  case VariableRole::lone_state: return "lone_state";
  case VariableRole::swept_grid: break;
  }
  return "swept_grid";
}

const char* word_for(Cause cause) {
  constexpr std::array words{"requested", "loop", "uneven_loops", "early_exit", "temporary", "in_operator"};
  return words.at(static_cast<std::size_t>(cause));
}

const char* word_for(LaneUse use) {
  constexpr std::array words{"whole_vectors", "masked", "none"};
  return words.at(static_cast<std::size_t>(use));
}

class FieldPrinter {
public:
  template <HasFields T> void add_fields(const T& whole) {
    std::string_view names = T::field_names;
    [[maybe_unused]] const auto next_name = [&] {
      const std::string_view name = names.substr(0, names.find(','));
      names.remove_prefix(std::min(names.size(), name.size() + 2));
      return name;
    };
    std::apply([&](const auto&... field) { (add(next_name(), field), ...); }, T::fields_of(whole));
  }

  std::string text;

private:
  void add(std::string_view name, Id operand) { text += fmt::format(" {}=%{}", name, operand); }
  void add(std::string_view name, const Ids& ids) {
    text += ids.empty() ? "" : fmt::format(" {}=[{}]", name, list(ids));
  }
  void add(std::string_view name, bool flag) { text += flag ? fmt::format(" {}", name) : ""; }
  void add(std::string_view name, Bits number) {
    text += number > 0xffff ? fmt::format(" {}={:#x}", name, number) : fmt::format(" {}={}", name, number);
  }
  template <class T> void add(std::string_view name, const std::optional<T>& field) {
    if (field) add(name, *field);
  }
  template <class... T> void add(std::string_view /*name*/, const std::variant<T...>& kind) {
    std::visit([&](const auto& own) { add_fields(own); }, kind);
  }
  template <class T> void add(std::string_view name, const T& field) {
    if constexpr (HasFields<T>) {
      FieldPrinter inner;
      inner.add_fields(field);
      if (!inner.text.empty()) text += fmt::format(" {}={{{}}}", name, inner.text.substr(1));
    } else {
      text += fmt::format(" {}={}", name, word_for(field));
    }
  }
};

} // namespace

std::string print(const Instruction& instruction) {
  FieldPrinter fields;
  with_kind(instruction.code, [&]<class Kind>(std::type_identity<Kind>) { fields.add_fields(instruction.as<Kind>()); });
  const std::string text = properties_of(instruction.code).name + fields.text;
  if (instruction.rank != no_rank)
    return fmt::format("{} : {}, rank {}", text, name_of(instruction.type), instruction.rank);
  const bool has_value = !is_work(instruction.code) || instruction.is<Call>() || instruction.is<MemberValue>();
  return has_value ? fmt::format("{} : {}", text, name_of(instruction.type)) : text;
}

std::string print(const Kernel& kernel) {
  std::string text;
  for (Id id = 0; id < kernel.program.size(); ++id) text += fmt::format("%{} = {}\n", id, print(kernel.program[id]));
  text += fmt::format("indices [{}]\n", list(kernel.indices));
  if (kernel.loop) text += fmt::format("loop %{}\n", *kernel.loop);
  for (const Member& member : kernel.members) {
    FieldPrinter fields;
    fields.add_fields(member.operation);
    text += fmt::format("member {}{} outputs=[{}]\n", properties_of(member.operation.code()).name, fields.text,
                        fmt::join(member.outputs, " "));
  }
  return text;
}

std::string print(const Program& program) {
  Ids reached;
  visit(program, join(program.checks, program.roots()), [&](Id id) {
    reached.push_back(id);
    return true;
  });
  std::ranges::sort(reached);
  std::string text;
  for (const Id id : reached) text += fmt::format("%{} = {}\n", id, print(program[id]));
  return text + fmt::format("checks [{}]\nfaults [{}]\nresults [{}]\n", list(program.checks), list(program.faults),
                            list(program.results));
}

} // namespace espalier::detail::ir
