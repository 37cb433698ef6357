#include "gpu/backend.hpp"

#include "floating_sum.hpp"
#include "gpu/library_kernels.hpp"
#include "gpu/transfer.hpp"
#include "kernel_code.hpp"

#include <espalier/error.hpp>

#include <cstring>
#include <utility>

namespace espalier::detail::gpu {
namespace {

// The host does not wait for a kernel, so its time is estimated. This is about what a large GPU does.
constexpr double operations_per_second = 5e12;
constexpr int usual_failure_words = 16;
constexpr std::int64_t most_unchecked_steps = 256;

bool has_aligned_arrays(const KernelCall& call) {
  Bits addresses = 0;
  for (const Bits address : call.frame.subspan(call.input_word(0))) addresses |= address;
  return addresses % 16 == 0;
}

Bits wavefront_launches(const KernelCall& call, const Geometry& geometry) {
  if (call.integer(SweepWords::runs) == 0) return 0;
  std::int64_t waves = call.extents.back();
  for (std::size_t axis = 0; axis + 1 < call.extents.size(); ++axis)
    waves += call.integer(SweepWords::skew(axis)) * (call.extents[axis] - 1);
  return to_bits(divide_up(waves, geometry.steps) + ((geometry.grid - 1) * geometry.blocks));
}

/// The tables of rounding errors that a launch needs.
struct RoundingTables {
  std::int64_t slots = 0; ///< In each table.
  std::int64_t words = 0; ///< In all tables together.
};

// A hashed table has at least two slots for each update, so it never fills, and it costs no more than the indices.
RoundingTables rounding_tables(const KernelCall& call, std::int64_t updates) {
  std::int64_t tables = 0;
  std::int64_t largest = 0;
  for (std::size_t k = 0; k < call.launch.outputs.size() && updates > longest_plain_sum; ++k) {
    if (!is_floating_sum(call.launch.outputs[k])) continue;
    ++tables;
    largest = std::max(largest, call.output_counts[k]);
  }
  const std::int64_t slots = from_bits<std::int64_t>(std::min(to_bits(largest), 2 * std::bit_ceil(to_bits(updates))));
  return {.slots = slots, .words = tables * slots * (slots < largest ? 2 : 1)};
}

} // namespace

// After an error, the caller may free memory that queued work still reads.
GpuBackend::~GpuBackend() {
  try {
    if (is_busy_) device_.synchronize();
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): the first error is the one to report.
  }
}

Buffer GpuBackend::allocate(std::int64_t count, std::size_t element_bytes) {
  is_busy_ = true;
  return gpu::allocate(device_, resources_, count, element_bytes);
}

void GpuBackend::copy(const Buffer& to, const Buffer& from, std::size_t bytes) {
  is_busy_ = true;
  if (!from.on_device()) being_uploaded_.push_back(from);
  transfer(device_, to, from, bytes, resources_.threads);
}

Bits GpuBackend::element(const Buffer& buffer, Type type, std::int64_t position) {
  if (!buffer.on_device()) return load_bits(type, buffer.data(), position);
  Bits value = 0;
  wait({&value, buffer.address() + to_bits(position * size_of(type)), to_bits(size_of(type))});
  return load_bits(type, &value, 0);
}

Bits GpuBackend::address_for_kernel(Buffer& buffer) {
  if (!buffer.on_device() || buffer.bytes() == 0) {
    Buffer resident = allocate(static_cast<std::int64_t>(buffer.bytes()), 1);
    copy(resident, buffer, buffer.bytes());
    buffer = std::move(resident);
  }
  return buffer.address();
}

Buffer GpuBackend::as_result(Buffer buffer, std::size_t bytes) {
  address_for_kernel(buffer);
  return first_part(device_, resources_, std::move(buffer), bytes);
}

void GpuBackend::wait(Device::Piece wanted) {
  std::vector<Bits> record(std::exchange(unchecked_, 0) > 0 ? failure_record_.bytes() / sizeof(Bits) : 0);
  device_.fetch({wanted, {record.data(), failure_record_.address(), std::span(record).size_bytes()}});
  is_busy_ = false;
  being_uploaded_.clear();
  running_code_.clear();
  if (record.empty() || record[failure::turn] == 0) return;
  failure_record_ = {};
  throw Failure{{record.begin() + failure::site, record.end()}};
}

void GpuBackend::raise_late_failure() {
  if (unchecked_ > 0) wait();
}

void GpuBackend::finish() {
  if (is_busy_) wait();
}

void GpuBackend::take_turn(const KernelCall& call, bool may_fail) {
  const int words = may_fail ? call.kernel.traits.failure_words : 0;
  if (words > 0 && std::cmp_less(failure_record_.bytes() / sizeof(Bits), failure::site + words)) {
    raise_late_failure();
    failure_record_ = allocate(failure::site + std::max(words, usual_failure_words), sizeof(Bits));
    device_.clear(failure_record_.address(), failure_record_.bytes());
  }
  call.frame[word::failure] = failure_record_.address();
  call.frame[word::turn] = to_bits(unchecked_ + 1);
  if (words > 0) ++unchecked_;
}

// A loop must not go on for long after a failure.
void GpuBackend::end_step() {
  if (unchecked_ > 0 && ++unchecked_steps_ % most_unchecked_steps == 0) wait();
}

std::vector<Buffer> GpuBackend::equip(const KernelCall& call, const Geometry& geometry) {
  const KernelTraits& traits = call.kernel.traits;
  const auto* along = std::get_if<Along>(&geometry.schedule);
  const bool is_chained = along != nullptr && along->chained;
  std::vector<Buffer> memory;
  const auto provide = [&](int word, std::int64_t count, std::int64_t element_bytes, bool cleared) {
    const Buffer& buffer = memory.emplace_back(allocate(count, to_bits(element_bytes)));
    if (cleared) device_.clear(buffer.address(), buffer.bytes());
    call.frame[to_bits(word)] = buffer.address();
  };
  call.frame[word::steps] =
      to_bits(traits.is<form::KernelLoop>() ? geometry.grid * block_threads / geometry.blocks : geometry.steps);

  call.frame[word::rows] = to_bits(geometry.rows);
  call.frame[word::length] = to_bits(geometry.length);
  call.frame[frame::blocks] = to_bits(geometry.blocks);
  if (is_chained) {
    // A record takes up to two words for each field, and one for a flag.
    const std::int64_t records = geometry.rows * records_per_row(geometry.blocks);
    provide(word::control, first_look_back_word + (records * 3 * traits.scans().scratch_columns), 8, true);
  }
  if (traits.is<form::Fused>() && traits.as<form::Fused>().locks) provide(frame::locks, lock_count, 4, true);
  if (const RoundingTables tables = rounding_tables(call, geometry.rows * geometry.length); tables.slots > 0) {
    call.frame[word::rounding_slots] = to_bits(tables.slots);
    provide(word::roundings, tables.words, 8, true);
  }
  if (finish_team_of(geometry.schedule) != 0) {
    const std::int64_t partials = (traits.is<form::SegmentedFold>() ? 2 : geometry.rows) * geometry.blocks;
    call.frame[frame::partials_stride] = to_bits(8 * partials);
    provide(frame::partials, partials, std::int64_t{8} * traits.partial_columns(), false);
  }
  if (along != nullptr && traits.scans()) {
    const int bytes = scratch_bytes(traits.scans(), along->steps * along->lanes);
    if (bytes > most_shared_scratch) provide(frame::scratch, geometry.grid, bytes, false);
  }
  return memory;
}

void GpuBackend::launch(const KernelCall& call) {
  const KernelTraits& traits = call.kernel.traits;
  // A library kernel does not look at the failure record, and a heap must not be blamed for an earlier failure.
  if (is_library_kernel(traits) || traits.allocates) raise_late_failure();
  if (is_library_kernel(traits)) {
    is_busy_ = true;
    run_library_kernel(call, device_, resources_);
    return;
  }
  const Geometry geometry = geometry_of(traits, call.extents, call.launch.outputs, call.output_counts);
  if (geometry.rows == 0 || (geometry.length == 0 && !traits.folds())) return;
  traits.allocates ? launch_with_heap(call, geometry) : launch_once(call, geometry);
  if (traits.line_words > 0) raise_late_failure();
}

// Only the kernel knows how much scratch memory its threads need. If the heap turns out too small, the launch is undone
// and repeated with a larger one, and beyond some size also with fewer threads. Later launches start from that size.
void GpuBackend::launch_with_heap(const KernelCall& call, Geometry geometry) {
  constexpr std::int64_t most_blocks = 1024;
  constexpr std::int64_t large_heap = std::int64_t{1} << 30;
  const bool may_use_fewer = call.kernel.traits.is<form::KernelLoop>();
  if (may_use_fewer) geometry.grid = std::min(geometry.grid, most_blocks);
  const std::int64_t threads = may_use_fewer ? std::min(geometry.rows, geometry.grid * block_threads) : block_threads;
  const std::vector<std::pair<Buffer, Buffer>> saved = save_destinations(call);
  for (heap_bytes_ = std::max(heap_bytes_, 4 * heap::smallest_chunk * threads);;) {
    const Buffer memory = allocate(heap_bytes_, 1);
    const std::array<std::int64_t, 2> header{heap::header_bytes, heap_bytes_};
    copy(memory, Buffer(header.data(), sizeof header), sizeof header);
    call.frame[frame::heap] = memory.address();
    try {
      launch_once(call, geometry);
      raise_late_failure();
      return;
    } catch (const Failure&) {
      if (from_bits<std::int64_t>(element(memory, Type::i64, heap::taken)) <= heap_bytes_) throw;
    }
    for (const auto& [destination, before] : saved) copy(destination, before, before.bytes());
    if (call.kernel.traits.line_words > 0) device_.clear(call.frame[frame::lines], sizeof(Bits));
    if (may_use_fewer && heap_bytes_ >= large_heap && geometry.grid > 1) {
      geometry.grid = divide_up(geometry.grid, 4);
    } else {
      heap_bytes_ *= 4;
    }
  }
}

std::vector<std::pair<Buffer, Buffer>> GpuBackend::save_destinations(const KernelCall& call) {
  std::vector<std::pair<Buffer, Buffer>> saved;
  for (std::size_t k = 0; const step::Output& output : call.launch.outputs) {
    const std::int64_t count = call.output_counts[k++];
    if (output.size != step::Output::Size::source) continue;
    const Buffer& before =
        saved.emplace_back(call.buffers[output.buffer], allocate(count, to_bits(output.element_bytes()))).second;
    copy(before, call.buffers[output.buffer], before.bytes());
  }
  return saved;
}

void GpuBackend::launch_once(const KernelCall& call, Geometry geometry) {
  const KernelTraits& traits = call.kernel.traits;
  if (auto* along = std::get_if<Along>(&geometry.schedule))
    along->aligned = along->lanes == 1 || has_aligned_arrays(call);
  CodeInUse code(call, geometry.schedule, &device_);
  code.add_time(
      static_cast<double>(traits.is<form::SegmentedFold>() ? geometry.length : geometry.rows * geometry.length) *
      static_cast<double>(traits.cost) / operations_per_second);
  const EntryPoints functions = code.chosen().entries;
  for (std::size_t k = 0; k < call.output_counts.size(); ++k)
    call.frame[call.flag_word(k)] = to_bits(call.output_counts[k]);
  std::vector<Buffer> memory = equip(call, geometry);
  const auto start = [&](const CodeInUse& from, Handle function, std::int64_t grid) {
    std::span<Bits> parameters = call.frame;
    Bits frame_address = 0;
    if (parameters.size() > most_parameters) {
      Buffer& words = memory.emplace_back(resources_.pool->allocate(std::ssize(parameters), sizeof(Bits)));
      std::memcpy(words.data(), parameters.data(), words.bytes());
      frame_address = address_for_kernel(words);
      parameters = {&frame_address, 1};
    }
    is_busy_ = true;
    if (from.chosen().owner) running_code_.insert(from.chosen().owner);
    device_.launch(function, grid, block_threads, parameters);
  };
  const bool scans_twice = traits.scans() && !traits.folds() && functions.finish != nullptr;
  take_turn(call, /*may_fail=*/true);
  if (traits.is<form::Wavefront>()) {
    for (const Bits launches = wavefront_launches(call, geometry); call.frame[word::launch] < launches;
         ++call.frame[word::launch])
      start(code, functions.body, geometry.grid);
  } else if (scans_twice) {
    // All three have one turn, so that the earliest failure of any of them is reported.
    call.frame[word::has_prefixes] = 0;
    start(code, functions.body, geometry.grid);
    start(code, functions.finish, geometry.finish_grid);
    call.frame[word::has_prefixes] = 1;
    start(code, functions.body, geometry.grid);
  } else {
    start(code, functions.body, geometry.grid);
  }
  if (const auto slots = from_bits<std::int64_t>(call.frame[word::rounding_slots]); slots > 0) {
    const CodeInUse settling(call, AddRoundingErrors{}, &device_);
    take_turn(call, /*may_fail=*/false);
    start(settling, settling.chosen().entries.body, divide_up(slots, block_threads));
  }
  if (functions.finish == nullptr || scans_twice) return;
  take_turn(call, traits.folds().fails_after_pass || traits.allocates);
  start(code, functions.finish, geometry.finish_grid);
}

} // namespace espalier::detail::gpu
