// The opcodes of the IR, and the one table of their properties. `kinds.hpp` has the fields of each.
#pragma once

#include <cstdint>

namespace espalier::detail::ir {

// clang-format off
enum class Code : std::uint8_t {
  constant, literal, parameter, input, index, variable,
  apply, read, load, raise, row_length, flat_position, row_of,
  result, select_array, reshape, slice,
  generate, fold, scan, filter, scatter,
  sort, nearest, dictionary_encode, remote_gather, remote_scatter, remote_transpose,
  host_loop, kernel_loop, per_element, inner_pass, inner_call, inner_loop,
  lambda, call, cluster, member_value, launch,
};
// clang-format on

enum class Category : std::uint8_t {
  uniform,   ///< A scalar that is the same throughout a run.
  name,      ///< An input array or a variable, which gets its value from elsewhere.
  scalar,    ///< Computes one scalar from its operands.
  result,    ///< Takes one result of an instruction that has several.
  alias,     ///< An array that shares the memory of another.
  operation, ///< Works at each position of a space. See `Operation`.
  library,   ///< A precompiled kernel or an exchange between ranks. See `LibraryCall`.
  loop,      ///< See `Loop`.
  element,   ///< See `PerElement`.
  inner,     ///< Array work inside a `PerElement`.
  function,  ///< Defines or calls a function of indices.
  fused,     ///< Stands for a kernel, or for a value that stays inside one.
};

/// How far a program has been lowered. Each pass says which level it leaves, and the verifier checks that.
enum class Level : std::uint8_t {
  nested,    ///< Array operations may be inside the functions of others.
  flat,      ///< The functions of operations hold only scalar code and sequential work.
  bound,     ///< Each literal has become a constant or a parameter.
  clustered, ///< Each operation is a member of a cluster.
  pruned,    ///< A guard may now also skip a kernel because its readers are empty, or in a loop of no steps.
  planned,   ///< Only the Plan's own work is left: scalars, launches and host loops.
};

struct CodeProperties {
  Code code;
  const char* name;
  Category category;
  Level first = Level::nested, last = Level::planned; ///< The levels at which a program may hold it.
  bool needs_memory = false;                          ///< Its results cannot be computed an element at a time.
};

inline constexpr CodeProperties code_table[] = {
    {Code::constant, "constant", Category::uniform},
    {Code::literal, "literal", Category::uniform, Level::nested, Level::flat},
    {Code::parameter, "parameter", Category::uniform},
    {Code::input, "input", Category::name},
    {Code::index, "index", Category::name, Level::nested, Level::pruned},
    {Code::variable, "variable", Category::name},
    {Code::apply, "apply", Category::scalar},
    {Code::read, "read", Category::scalar, Level::nested, Level::pruned},
    {Code::load, "load", Category::scalar, Level::clustered, Level::planned},
    {Code::raise, "raise", Category::scalar},
    {Code::row_length, "row_length", Category::scalar, Level::nested, Level::pruned},
    {Code::flat_position, "flat_position", Category::scalar, Level::nested, Level::pruned},
    {Code::row_of, "row_of", Category::scalar, Level::nested, Level::pruned},
    {Code::result, "result", Category::result},
    {Code::select_array, "select_array", Category::alias},
    {Code::reshape, "reshape", Category::alias},
    {Code::slice, "slice", Category::alias},
    {Code::generate, "generate", Category::operation, Level::nested, Level::pruned},
    {Code::fold, "fold", Category::operation, Level::nested, Level::pruned},
    {Code::scan, "scan", Category::operation, Level::nested, Level::pruned, /*needs_memory=*/true},
    {Code::filter, "filter", Category::operation, Level::nested, Level::pruned, /*needs_memory=*/true},
    {Code::scatter, "scatter", Category::operation, Level::nested, Level::pruned, /*needs_memory=*/true},
    {Code::sort, "sort", Category::library, Level::nested, Level::pruned, /*needs_memory=*/true},
    {Code::nearest, "nearest", Category::library, Level::nested, Level::pruned, /*needs_memory=*/true},
    {Code::dictionary_encode, "dictionary_encode", Category::library, Level::nested, Level::pruned,
     /*needs_memory=*/true},
    {Code::remote_gather, "remote_gather", Category::library, Level::clustered, Level::pruned,
     /*needs_memory=*/true},
    {Code::remote_scatter, "remote_scatter", Category::library, Level::clustered, Level::pruned,
     /*needs_memory=*/true},
    {Code::remote_transpose, "remote_transpose", Category::library, Level::clustered, Level::pruned,
     /*needs_memory=*/true},
    {Code::host_loop, "host_loop", Category::loop},
    {Code::kernel_loop, "kernel_loop", Category::loop, Level::nested, Level::pruned},
    {Code::per_element, "per_element", Category::element, Level::nested, Level::pruned},
    {Code::inner_pass, "inner_pass", Category::inner, Level::nested, Level::pruned},
    {Code::inner_call, "inner_call", Category::inner, Level::nested, Level::pruned},
    {Code::inner_loop, "inner_loop", Category::inner, Level::nested, Level::pruned},
    {Code::lambda, "lambda", Category::function, Level::nested, Level::nested},
    {Code::call, "call", Category::function, Level::nested, Level::nested},
    {Code::cluster, "cluster", Category::fused, Level::clustered, Level::pruned},
    {Code::member_value, "member_value", Category::fused, Level::clustered, Level::pruned},
    {Code::launch, "launch", Category::fused, Level::planned, Level::planned},
};

constexpr const CodeProperties& properties_of(Code code) { return code_table[static_cast<int>(code)]; }
constexpr Category category_of(Code code) { return properties_of(code).category; }

static_assert([] {
  for (int k = 0; const CodeProperties& row : code_table) {
    if (row.code != static_cast<Code>(k++)) return false;
  }
  return properties_of(Code::launch).code == Code::launch;
}());

constexpr bool is_operation(Code code) { return category_of(code) == Category::operation; }
constexpr bool is_library_call(Code code) { return category_of(code) == Category::library; }
constexpr bool is_loop(Code code) { return category_of(code) == Category::loop; }
constexpr bool is_inner(Code code) { return category_of(code) == Category::inner; }
/// Whether the instruction runs loops of its own inside a kernel. If it does not vary, it is a kernel itself.
constexpr bool is_sequential(Code code) { return code == Code::kernel_loop || code == Code::per_element; }
constexpr bool is_uniform(Code code) { return category_of(code) == Category::uniform; }
/// Whether the instruction works on whole arrays: it is an operation or a library call.
constexpr bool is_array_work(Code code) { return is_operation(code) || is_library_call(code); }

/// Whether the instruction takes no operation, loop or alias to evaluate, once its operands are there.
constexpr bool is_scalar_code(Code code) {
  return is_uniform(code) || category_of(code) == Category::name || category_of(code) == Category::scalar;
}

/// Whether the instruction stands for a kernel, a loop or a function, which the Plan cannot evaluate by itself.
constexpr bool is_work(Code code) {
  return !is_scalar_code(code) && category_of(code) != Category::result && category_of(code) != Category::alias;
}

} // namespace espalier::detail::ir
