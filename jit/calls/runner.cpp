#include "calls/runner.hpp"

#include "cpu/backend.hpp"
#include "cpu/vectors.hpp"
#include "derived/levels.hpp"
#include "floating_mode.hpp"
#include "gpu/backend.hpp"
#include "gpu/transfer.hpp"
#include "interpreter/interpreter.hpp"
#include "ranks/group.hpp"
#include "scopes.hpp"
#include "speculation_failed.hpp"
#include "threads.hpp"

#include <espalier/detail/results.hpp>
#include <espalier/error.hpp>

#include <fmt/format.h>

namespace espalier::detail {
namespace {

/// Holds a second reference to each input of a run.
class KeptInputs {
public:
  explicit KeptInputs(Workspace& workspace) : kept_(workspace.kept_inputs) { kept_ = workspace.arguments.buffers; }
  KeptInputs(const KeptInputs&) = delete;
  KeptInputs& operator=(const KeptInputs&) = delete;
  ~KeptInputs() { kept_.clear(); }

private:
  std::vector<Buffer>& kept_;
};

std::vector<Column> split_complex(std::vector<Column> columns) {
  for (std::size_t k = 0; k < columns.size(); ++k) {
    if (columns[k].step == 1) continue;
    Column imaginary = columns[k];
    imaginary.buffer = imaginary.buffer.from(static_cast<std::size_t>(size_of(imaginary.type)));
    columns.insert(columns.begin() + static_cast<std::ptrdiff_t>(++k), std::move(imaginary));
  }
  return columns;
}

} // namespace

void add_array_outputs(Fields& outputs, const Fields& fields, const char* layout) {
  const Fields array = fields[0].is_nested() ? derived::result_parts(fields) : fields;
  std::size_t field = array.size() - fields.size();
  outputs.append(array.slice(0, field));
  bool is_pair = false;
  for (const char letter : std::string_view(layout)) {
    if (letter >= 'a') {
      outputs.add(is_pair ? graph::interleave(array[field], array[field + 1]) : array[field]);
      field += is_pair ? 2 : 1;
    }
    is_pair = letter == '*';
  }
}

void RunnableProgram::raise(const Listing& listing, const Failure& failure) const {
  const FailureSite& site = sites.at(failure.words[0]);
  raise_failure(listing, site.entry, site.reason, std::span(failure.words).subspan(1, site.details), site.split,
                site.has_row ? std::optional(failure.words.at(1 + site.details)) : std::nullopt);
}

void PrintWatcher::print(std::span<const Bits> words) {
  const FailureSite& site = sites_.at(words[0]);
  print_message(listing_.node(site.entry), words.subspan(1, site.details));
}

void PrintWatcher::note_lost_lines(std::int64_t count) {
  print_line(fmt::format("... and {} more lines from this launch", count));
}

Runner::Runner(Options chosen) : options(std::move(chosen)) {
  resources.progress = options.progress;
  resources.threads = options.threads;
  resources.vector_bytes = usable_vector_bytes(chosen_instruction_set());
}

Buffer Runner::copy_to_host(const Buffer& on_device) const {
  Buffer copy = resources.pool->allocate(static_cast<std::int64_t>(on_device.bytes()), 1);
  if (!on_device.borrowed()) {
    copy_bytes(copy.data(), on_device.data(), on_device.bytes(), resources.threads);
    return copy;
  }
  const gpu::Device& device = gpu::Device::open(options.device);
  gpu::require_known(device, on_device);
  gpu::transfer(device, copy, on_device, on_device.bytes(), resources.threads);
  return copy;
}

// A tensor from another GPU goes through the host.
void Runner::place_inputs(Arguments& arguments, bool on_gpu) const {
  for (Buffer& input : arguments.buffers) {
    if (!input.on_device() || (!on_gpu && !input.borrowed())) continue;
    if (on_gpu && input.borrowed()) {
      gpu::require_known(gpu::Device::open(options.device), input);
    } else if (!on_gpu || !gpu::is_allocated_on(gpu::Device::open(options.device), input)) {
      input = copy_to_host(input);
    }
  }
}

void Runner::execute_here(const Plan& plan, Workspace& workspace, bool on_gpu, Watcher& watcher,
                          std::vector<Column>& results) {
  const auto run_on = [&](Backend&& backend) { execute(plan, workspace, backend, resources, watcher, results); };
  on_gpu ? run_on(gpu::GpuBackend(gpu::Device::open(options.device), resources)) : run_on(CpuBackend(resources));
}

void Runner::run(const Listing& listing, RunnableProgram* program, Workspace& workspace, std::vector<Column>& results) {
  const DefaultFloatingMode mode;
  if (program == nullptr) {
    place_inputs(workspace.arguments, /*on_gpu=*/false);
    results = split_complex(interpret(listing, workspace.arguments, *resources.pool, resources.progress));
    return;
  }
  if (!program->speculates()) {
    run_form(listing, *program, Speculation::hoisted_work_succeeds, workspace, results);
    return;
  }
  // A run releases its inputs, and may overwrite an input that nothing else holds. A second run needs them intact.
  const KeptInputs kept(workspace);
  const auto run_again = [&](Speculation form) {
    workspace.arguments.buffers = workspace.kept_inputs;
    const auto other = before_run([&] { return other_form(listing, *program, form, workspace.arguments.scalars); });
    run_form(listing, *other, form, workspace, results);
  };
  try {
    try {
      run_form(listing, *program, Speculation::hoisted_work_succeeds, workspace, results);
    } catch (const SpeculationFailed&) {
      run_again(Speculation::none);
    }
  } catch (const MemoryError& error) {
    try {
      run_again(Speculation::vast_work_is_unneeded);
    } catch (const SpeculationFailed&) {
      throw MemoryError(error.what());
    }
  }
}

void Runner::rethrow_on_all_ranks() const {
  const std::exception_ptr failure = std::current_exception();
  if (options.ranks) options.ranks->together([&] { std::rethrow_exception(failure); });
  std::rethrow_exception(failure);
}

Table Runner::run(const Fields& outputs, bool may_borrow) {
  const DefaultFloatingMode mode;
  const Listing listing(outputs);
  if (std::ranges::any_of(listing.entries(), [](const Entry& entry) { return entry.node->is_parameter; }))
    refuse_escaped_parameter();
  Workspace workspace;
  workspace.arguments = listing.arguments();
  workspace.arguments.may_borrow = may_borrow;
  std::vector<Column> results;
  run(listing, before_run([&] { return prepare(listing, workspace.arguments.scalars); }).get(), workspace, results);
  return Table(std::move(results));
}

} // namespace espalier::detail
