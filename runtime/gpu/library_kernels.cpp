#include "gpu/library_kernels.hpp"

#include "gpu/library_words.hpp"
#include "gpu/memory.hpp"
#include "gpu/sort.hpp"
#include "kernel_code.hpp"
#include "kernel_space.hpp"

#include <algorithm>
#include <utility>

namespace espalier::detail::gpu {
namespace {

using Kind = LibraryStep::Kind;

class DeviceQueue final : public StepQueue {
public:
  DeviceQueue(KernelCode& code, const Device& device, const Resources& engine)
      : code_(code), device_(device), engine_(engine) {}

  Buffer allocate(std::int64_t count, int bytes) override {
    return gpu::allocate(device_, engine_, count, to_bits(bytes));
  }
  void clear(Bits address, std::size_t bytes) override { device_.clear(address, bytes); }
  void launch(const LibraryStep& step, std::int64_t grid, std::span<Bits> words) override {
    device_.launch(code_.choose({.schedule = step, .device = &device_}).entries.body, grid, block_threads, words);
  }
  void read(std::span<std::int64_t> to, Bits address) override {
    device_.fetch({{to.data(), address, to.size_bytes()}});
  }

private:
  KernelCode& code_;
  const Device& device_;
  const Resources& engine_;
};

/// Notes the distinct steps, and runs nothing.
struct RecordingQueue final : StepQueue {
  Buffer allocate(std::int64_t /*count*/, int /*bytes*/) override { return {}; }
  void clear(Bits /*address*/, std::size_t /*bytes*/) override {}
  void launch(const LibraryStep& step, std::int64_t /*grid*/, std::span<Bits> /*words*/) override {
    if (std::ranges::count(steps, step) == 0) steps.push_back(step);
  }
  void read(std::span<std::int64_t> /*to*/, Bits /*address*/) override {}

  std::vector<LibraryStep> steps;
};

void search_nearest(StepQueue& queue, const NearestCall& call) {
  const int key = size_of(call.traits.type);
  std::array<Bits, library::words> words{};
  words[library::from] = call.keys;
  words[library::pyramid] = queue.temporary(call.start_of_level(call.levels), key);
  words[library::key_count] = to_bits(call.count);
  words[library::mix] = call.traits.bias();
  words[library::from_right] = to_bits(call.traits.from_right);
  words[library::or_equal] = to_bits(call.traits.or_equal);
  const auto launch_over = [&](const LibraryStep& step, std::int64_t count) {
    const std::int64_t span = span_of_thread_block(count, block_threads);
    words[library::count] = to_bits(count);
    words[library::span] = to_bits(span);
    queue.launch(step, divide_up(count, span), words);
  };
  for (int level = 1; level < call.levels; ++level) {
    words[library::level] = to_bits(level - 1);
    words[library::level_start] = to_bits(call.start_of_level(level - 1));
    words[library::to] = words[library::pyramid] + to_bits(call.start_of_level(level) * key);
    launch_over({.kind = Kind::minima, .column_bytes = {key}}, call.size_of_level(level));
  }
  words[library::to] = call.positions;
  launch_over({.kind = Kind::search, .column_bytes = {key, call.traits.payload_bytes}}, call.count);
}

void dictionary_encode(StepQueue& queue, const DictionaryEncodeCall& call) {
  const std::int64_t count = std::max<std::int64_t>(call.count, 1);
  const std::int64_t span = span_of_thread_block(count, block_threads);
  const std::int64_t grid = divide_up(count, span);
  const int bits = static_cast<int>(std::bit_width(to_bits(call.count))) + 1;
  const Bits table = queue.temporary(std::int64_t{1} << bits, 8);
  queue.clear(table, std::size_t{8} << bits);
  std::array<Bits, library::words> words{};
  words[library::count] = to_bits(call.count);
  words[library::span] = to_bits(span);
  words[library::grid] = to_bits(grid);
  words[library::counts] = queue.temporary(grid, 8);
  words[library::totals] = call.distinct_count;
  words[library::shift] = to_bits(64 - bits);
  words[library::mix] = hash_seed();
  words[library::from] = call.keys;
  words[library::from + 1] = table;
  words[library::from + 2] = queue.temporary(call.count, 8);
  queue.launch({.kind = Kind::insert, .column_bytes = {size_of(call.type)}}, grid, words);
  queue.launch({.kind = Kind::count_leaders}, grid, words);
  queue.launch({.kind = Kind::sum_counts}, 1, words);

  std::int64_t distinct = 0;
  queue.read({&distinct, 1}, call.distinct_count);
  require_encodable(distinct);
  call.firsts = queue.allocate(distinct, 8);
  words[library::to] = call.codes;
  words[library::to + 1] = call.firsts.address();
  queue.launch({.kind = Kind::encode_leaders}, grid, words);
  queue.launch({.kind = Kind::encode_rest}, grid, words);
}

} // namespace

void run_library_kernel(const KernelCall& call, const Device& device, const Resources& engine) {
  DeviceQueue queue(*call.kernel.code, device, engine);
  const std::int64_t keys = call.extents[0];
  if (call.kernel.traits.is<form::DictionaryEncode>()) {
    dictionary_encode(queue, DictionaryEncodeCall::of(call));
  } else if (keys > 0 && call.kernel.traits.is<form::Nearest>()) {
    search_nearest(queue, NearestCall(call));
  } else if (keys > 0) {
    sort_on_gpu(queue, SortCall::of(call));
  }
}

std::vector<LibraryStep> dry_run(const KernelTraits& traits) {
  constexpr std::int64_t keys = std::int64_t{1} << 24;
  RecordingQueue queue;
  if (const auto* encode = traits.find<form::DictionaryEncode>()) {
    Buffer firsts;
    dictionary_encode(queue, {.type = encode->type, .count = keys, .firsts = firsts});
  } else if (const auto* nearest = traits.find<form::Nearest>()) {
    search_nearest(queue, NearestCall(*nearest, keys));
  } else {
    sort_on_gpu(queue, {.traits = traits.as<form::Sort>(), .count = keys, .rows = sorts_each_row(traits) ? 2 : 1});
  }
  return std::move(queue.steps);
}

std::vector<LibraryStep> possible_steps(const KernelTraits& traits) {
  if (!traits.is<form::Sort>()) return dry_run(traits);
  constexpr std::int64_t vast = std::int64_t{1} << 33;
  RecordingQueue queue;
  for (const std::int64_t keys : {std::int64_t{1}, std::int64_t{1} << 24, vast}) {
    for (const std::int64_t rows : {std::int64_t{1}, std::int64_t{2}, vast})
      sort_on_gpu(queue, {.traits = traits.as<form::Sort>(), .count = keys, .rows = sorts_each_row(traits) ? rows : 1});
  }
  return std::move(queue.steps);
}

} // namespace espalier::detail::gpu
