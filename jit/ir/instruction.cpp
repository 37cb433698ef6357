// Converts between the named fields of an instruction and its stored form.
#include "ir/instruction.hpp"

#include <stdexcept>
#include <utility>

namespace espalier::detail::ir {
namespace {

class FieldWriter {
public:
  explicit FieldWriter(Instruction& instruction) : instruction_(instruction) {}

  void operator()(Id operand) { instruction_.operands.push_back(operand); }
  void operator()(const Ids& list) {
    put(static_cast<std::uint32_t>(list.size()));
    instruction_.operands.insert(instruction_.operands.end(), list.begin(), list.end());
  }
  template <class T> void operator()(const std::optional<T>& field) {
    put(field.has_value());
    if (field) (*this)(*field);
  }
  template <class... T> void operator()(const std::variant<T...>& field) {
    put(static_cast<std::uint8_t>(field.index()));
    std::visit(*this, field);
  }
  template <class T> void operator()(const T& field) {
    if constexpr (HasFields<T>) {
      std::apply([&](const auto&... each) { ((*this)(each), ...); }, T::fields_of(field));
    } else {
      put(field);
    }
  }

private:
  void put(const auto& value) { instruction_.attributes.append(reinterpret_cast<const char*>(&value), sizeof value); }

  Instruction& instruction_;
};

/// Decodes the fields of an instruction. If there are too few operands or attributes, it leaves the remaining fields
/// empty, and `is_exact` becomes false.
class FieldReader {
public:
  explicit FieldReader(const Instruction& instruction)
      : operands_(instruction.operands), attributes_(instruction.attributes) {}

  [[nodiscard]] bool is_exact() const { return fits_ && operands_.empty() && attributes_.empty(); }

  void operator()(Id& operand) {
    for (const Id only : take_operands(1)) operand = only;
  }
  void operator()(Ids& list) {
    const std::span<const Id> part = take_operands(take<std::uint32_t>());
    list.assign(part.begin(), part.end());
  }
  void operator()(bool& flag) { flag = take<std::uint8_t>() != 0; }
  template <class T> void operator()(std::optional<T>& field) {
    if (take<std::uint8_t>() != 0) (*this)(field.emplace());
  }
  template <class... T> void operator()(std::variant<T...>& field) {
    int alternative = take<std::uint8_t>();
    const bool exists = ((alternative-- == 0 && ((*this)(field.template emplace<T>()), true)) || ...);
    fits_ = fits_ && exists;
  }
  template <class T> void operator()(T& field) {
    if constexpr (HasFields<T>) {
      std::apply([&](auto&... each) { ((*this)(each), ...); }, T::fields_of(field));
    } else {
      field = take<T>();
    }
  }

private:
  std::span<const Id> take_operands(std::size_t count) {
    fits_ = fits_ && count <= operands_.size();
    if (!fits_) return {};
    return std::exchange(operands_, operands_.subspan(count)).first(count);
  }
  template <class T> T take() {
    T value{};
    fits_ = fits_ && sizeof value <= attributes_.size();
    if (!fits_) return value;
    attributes_.copy(reinterpret_cast<char*>(&value), sizeof value);
    attributes_.remove_prefix(sizeof value);
    return value;
  }

  std::span<const Id> operands_;
  std::string_view attributes_;
  bool fits_ = true;
};

template <class Kind> Code code_of(const Kind& fields) {
  if constexpr (requires { Kind::category; }) {
    return fields.code();
  } else {
    return Kind::code;
  }
}

template <class Kind> int rank_of(const Kind& fields) {
  if constexpr (std::is_same_v<Kind, Operation>) {
    return fields.template is<Generate>() ? static_cast<int>(fields.indices.size()) : no_rank;
  } else if constexpr (requires { fields.is_array; }) {
    return fields.is_array ? static_cast<int>(fields.shape.size()) : no_rank;
  } else if constexpr (requires { fields.shape; }) {
    return static_cast<int>(fields.shape.size());
  } else {
    return std::is_same_v<Kind, Slice> ? 1 : no_rank;
  }
}

} // namespace

template <class Kind> Instruction encode(const Kind& fields, Type type) {
  Instruction instruction{.code = code_of(fields), .type = type, .rank = rank_of(fields)};
  FieldWriter{instruction}(fields);
  return instruction;
}

template <class Kind> Kind Instruction::as() const {
  if (!is<Kind>())
    throw std::logic_error(std::string("espalier: internal error: an unexpected ") + properties_of(code).name);
  Kind fields;
  FieldReader{*this}(fields);
  return fields;
}

#define ESPALIER_INSTANTIATE(Kind)                                                                                     \
  template Instruction encode(const Kind&, Type);                                                                      \
  template Kind Instruction::as<Kind>() const;
ESPALIER_INSTANTIATE(Constant)
ESPALIER_INSTANTIATE(Literal)
ESPALIER_INSTANTIATE(Parameter)
ESPALIER_INSTANTIATE(Input)
ESPALIER_INSTANTIATE(Index)
ESPALIER_INSTANTIATE(Variable)
ESPALIER_INSTANTIATE(Apply)
ESPALIER_INSTANTIATE(Read)
ESPALIER_INSTANTIATE(Load)
ESPALIER_INSTANTIATE(Raise)
ESPALIER_INSTANTIATE(RowLength)
ESPALIER_INSTANTIATE(FlatPosition)
ESPALIER_INSTANTIATE(RowOf)
ESPALIER_INSTANTIATE(Result)
ESPALIER_INSTANTIATE(SelectArray)
ESPALIER_INSTANTIATE(Reshape)
ESPALIER_INSTANTIATE(Slice)
ESPALIER_INSTANTIATE(Operation)
ESPALIER_INSTANTIATE(LibraryCall)
ESPALIER_INSTANTIATE(Loop)
ESPALIER_INSTANTIATE(PerElement)
ESPALIER_INSTANTIATE(InnerPass)
ESPALIER_INSTANTIATE(InnerCall)
ESPALIER_INSTANTIATE(InnerLoop)
ESPALIER_INSTANTIATE(Lambda)
ESPALIER_INSTANTIATE(Call)
ESPALIER_INSTANTIATE(ClusterLaunch)
ESPALIER_INSTANTIATE(MemberValue)
ESPALIER_INSTANTIATE(Launch)
#undef ESPALIER_INSTANTIATE

std::optional<Id> Instruction::unary(Op wanted) const { return is(wanted) ? std::optional(operands[0]) : std::nullopt; }

std::optional<Binary> Instruction::binary() const {
  if (!is<Apply>() || operands.size() != 2) return std::nullopt;
  return Binary{.op = *op(), .left = operands[0], .right = operands[1]};
}

std::optional<Select> Instruction::select() const {
  if (!is(Op::select)) return std::nullopt;
  return Select{.condition = operands[0], .if_true = operands[1], .if_false = operands[2]};
}

bool is_well_encoded(const Instruction& instruction) {
  if (static_cast<std::size_t>(instruction.code) >= std::size(code_table)) return false;
  bool is_well = false;
  with_kind(instruction.code, [&]<class Kind>(std::type_identity<Kind>) {
    Kind fields;
    FieldReader reader(instruction);
    reader(fields);
    is_well = reader.is_exact() && instruction.with(fields) == instruction;
  });
  return is_well;
}

Ids bound_by(const Instruction& instruction) {
  if (const auto lambda = instruction.match<Lambda>()) return lambda->indices;
  if (const auto cluster = instruction.match<ClusterLaunch>()) return cluster->variables;
  if (const auto loop = instruction.match<Loop>()) return loop->state;
  if (const auto inner = instruction.match<InnerLoop>()) return inner->loop.state;
  if (const auto each = instruction.match<PerElement>())
    return join(join({each->owner}, each->indices), each->variables);
  if (const auto pass = instruction.match<InnerPass>())
    return join(join(pass->indices, pass->positions), join(pass->work.combiner().left, pass->work.combiner().right));
  const auto operation = instruction.match<Operation>();
  return operation ? join(join(operation->indices, operation->combiner().left), operation->combiner().right) : Ids{};
}

Id guard_of(const Instruction& work) {
  if (work.is<Loop>()) return work.as<Loop>().guard;
  if (work.is<PerElement>()) return work.as<PerElement>().guard;
  return work.is<LibraryCall>() ? work.as<LibraryCall>().guard : work.as<Operation>().guard;
}

bool is_view(const Instruction& instruction) {
  return instruction.is<Generate>() && instruction.as<Operation>().is_view();
}

bool is_stored(const Instruction& instruction) {
  return instruction.is<Generate>() && instruction.as<Operation>().is_stored();
}

bool is_in_place(const Instruction& instruction) {
  return instruction.is<Scatter>() && instruction.as<Operation>().is_in_place();
}

bool unravels(const Instruction& instruction) { return instruction.is(Op::divide) && instruction.as<Apply>().unravels; }

bool marks_huge_rows(const Instruction& instruction) {
  return instruction.is(Op::bit_and) && instruction.as<Apply>().finds_huge_rows;
}

bool has_role(const Instruction& instruction, VariableRole role) {
  return instruction.is<Variable>() && instruction.as<Variable>().role == role;
}

bool is_size(const Instruction& instruction) {
  return instruction.is<RowLength>() || has_role(instruction, VariableRole::extent) ||
         (instruction.is<Parameter>() && instruction.as<Parameter>().is_extent) ||
         (instruction.is<Result>() && instruction.as<Result>().is_count);
}

} // namespace espalier::detail::ir
