// The arguments and outputs of a library call, whose kernel holds none of the user's code.
#include "optimize/plan/kernels.hpp"

namespace espalier::detail::ir {
namespace {

constexpr std::int64_t cost_per_key = 32;

class CallDescriber {
public:
  CallDescriber(const Program& program, const LibraryCall& call)
      : program_(program), use_{.kernel = std::make_shared<Kernel>(),
                                .arguments = {.guard = call.guard, .extents = {call.count}, .inputs = arrays_of(call)},
                                .outputs = {},
                                .is_array = {}},
        traits_(use_.kernel->traits) {
    traits_.rank = 1;
    traits_.cost = cost_per_key;
    std::visit(*this, call.kind);
  }

  void operator()(const Sort& sort) {
    for (const Id array : join({sort.keys}, sort.payload)) add_array(program_[array].type, Size::space);
    if (sort.gives_positions) add_array(Type::i64, Size::space);
    traits_.form = form::Sort{.type = program_[sort.keys].type,
                              .payload_bytes = use_.outputs.size() > 1 ? size_of(use_.outputs[1].type) : 0,
                              .positions = sort.gives_positions,
                              .per_row = sort.rows.has_value()};
    use_.arguments.scalars = {sort.key_bits};
    if (sort.rows) use_.arguments.scalars.push_back(sort.rows->count);
  }

  void operator()(const Nearest& search) {
    add_array(search.position_type, Size::space);
    traits_.form = form::Nearest{.type = program_[search.keys].type,
                                 .payload_bytes = size_of(search.position_type),
                                 .from_right = search.from_right,
                                 .or_equal = search.or_equal};
  }

  void operator()(const DictionaryEncode& encoding) {
    add_array(Type::u32, Size::space);
    add_array(Type::i64, Size::found);
    add_count();
    traits_.form = form::DictionaryEncode{.type = program_[encoding.keys].type};
  }

  void operator()(const RemoteGather& gather) {
    add_array(program_[gather.array].type, Size::found);
    traits_.form = form::RemoteGather{};
  }

  void operator()(const RemoteScatter& scatter) {
    for (const Id array : scatter.updates) add_array(program_[array].type, Size::found);
    add_count();
    traits_.form = form::RemoteScatter{};
    use_.arguments.scalars = scatter.merging_ops;
  }

  void operator()(const RemoteTranspose& transpose) {
    add_array(program_[transpose.array].type, Size::found);
    traits_.form = form::RemoteTranspose{};
    use_.arguments.scalars = {transpose.rows, transpose.columns, transpose.block};
  }

  KernelUse take() { return std::move(use_); }

private:
  using Size = step::Output::Size;

  void add_array(Type type, Size size) {
    use_.outputs.emplace_back().type = type;
    use_.outputs.back().size = size;
    use_.is_array.push_back(true);
  }

  void add_count() {
    add_array(Type::i64, Size::rows);
    use_.is_array.back() = false;
  }

  const Program& program_;
  KernelUse use_;
  KernelTraits& traits_;
};

} // namespace

KernelUse describe_library_call(const Program& program, const LibraryCall& call) {
  return CallDescriber(program, call).take();
}

} // namespace espalier::detail::ir
