#include "cpu/scattered_sums.hpp"

#include "cpu/launch.hpp"
#include "cpu/private_copies.hpp"
#include "floating_sum.hpp"
#include "threads.hpp"

#include <algorithm>
#include <forward_list>
#include <unordered_map>
#include <utility>

namespace espalier::detail {
namespace {

// A wide table stays small enough that each thread gets a private copy of it.
constexpr std::int64_t largest_wide_table = std::int64_t{1} << 21;
constexpr std::int64_t fewest_updates_per_wide_cell = 64;
constexpr std::int64_t fewest_updates_per_wide_copy = 8;

constexpr std::int64_t most_shares = 64;

constexpr std::int64_t updates_per_counter = 64;
constexpr Bits allowance_per_average_load = 3;
constexpr int first_allowance = 63; // The errors that a counter ignores at first, in all threads together.
constexpr std::int64_t most_counters = std::int64_t{1} << 22;

/// The rounding errors of one launch.
///
/// Every small update of a large element is rounded, but a few such errors do the element no harm. So each thread
/// counts the errors by a hash of their position, which is cheap, and records an error only once its counter is full.
class RoundingLedger : public RoundingSink {
public:
  RoundingLedger(Pool& pool, std::int64_t updates, int threads)
      : RoundingSink{.report = &report_to}, pool_(pool), pages_(&pool),
        counters_(std::bit_ceil(to_bits(std::min(updates / updates_per_counter, most_counters)))),
        least_allowance_(to_bits(std::max(first_allowance / threads, 1))) {}

  /// Adds the errors that were kept to the outputs.
  void settle(const KernelCall& call) const {
    if (failure_) std::rethrow_exception(failure_);
    Errors all(&pool_);
    for (const Page& page : pages_) {
      for (const auto& [place, sum] : page.errors) all[place] += sum;
    }
    for (const auto& [place, sum] : all) {
      WideSum{.total = sum}.add_to(call.launch.outputs[place.output].type,
                                   std::bit_cast<void*>(call.frame[call.output_word(place.output)]),
                                   from_bits<std::int64_t>(place.position));
    }
  }

private:
  struct Place {
    Bits output, position;
    bool operator==(const Place&) const = default;
  };
  struct Hash {
    Bits operator()(Place place) const noexcept {
      return ((place.position + (place.output << 32U)) * 0x9e3779b97f4a7c15U) >> 32U;
    }
  };
  using Errors = std::pmr::unordered_map<Place, double, Hash>;

  /// One thread's part of the ledger.
  struct Page {
    Pooled<std::uint8_t> counts;
    Errors errors;
    Bits reports = 0;
  };

  // An exception cannot pass through a kernel, so it is kept until `settle` rethrows it.
  static void report_to(RoundingSink* sink, Bits output, Bits position, Bits error) {
    auto& ledger = *static_cast<RoundingLedger*>(sink);
    try {
      ledger.take({.output = output, .position = position}, from_bits<double>(error));
    } catch (...) {
      const std::scoped_lock lock(ledger.mutex_);
      ledger.failure_ = std::current_exception();
    }
  }

  void take(Place place, double error) {
    Page& page = own_page();
    std::uint8_t& count = page.counts[Hash{}(place) & (counters_ - 1)];
    // A thread that does more than its share of the work may fill its counters further. The allowances of all
    // threads still come to about 255, since their average loads add up to `updates_per_counter`.
    const Bits allowance =
        least_allowance_ + ((++page.reports * allowance_per_average_load) >> std::countr_zero(counters_));
    if (count < std::min<Bits>(allowance, UINT8_MAX)) {
      ++count;
    } else {
      page.errors[place] += error;
    }
  }

  Page& own_page() {
    thread_local std::pair<Bits, Page*> last{0, nullptr};
    if (last.first == serial_) return *last.second;
    Page page{.counts = Pooled<std::uint8_t>(counters_, &pool_), .errors = Errors(&pool_)};
    const std::scoped_lock lock(mutex_);
    last = {serial_, &pages_.emplace_front(std::move(page))};
    return pages_.front();
  }

  static inline std::atomic<Bits> ledgers_ = 0;

  Pool& pool_;
  Bits serial_ = ++ledgers_; ///< Tells this ledger from an earlier one at the same address.
  std::mutex mutex_;
  std::pmr::forward_list<Page> pages_;
  std::exception_ptr failure_;
  Bits counters_;
  Bits least_allowance_;
};

/// While this object lives, the kernel of the call adds its floating sums to wide tables, or reports their rounding
/// errors to a ledger.
class AccurateCall {
public:
  AccurateCall(const KernelCall& call, Pool& pool, std::int64_t updates, int threads)
      : call_(call), ledger_(pool, updates, threads), tables_(&pool) {
    const std::int64_t largest = std::min(
        largest_wide_table, updates / std::max(fewest_updates_per_wide_cell, fewest_updates_per_wide_copy * threads));
    for (std::size_t k = 0; k < std::min<std::size_t>(call.launch.outputs.size(), most_wide_sums); ++k) {
      const step::Output& output = call.launch.outputs[k];
      if (is_floating_sum(output) && output.merge && call.output_counts[k] <= largest) add_table(k, pool);
    }
    for (const Table& table : tables_) {
      call.frame[call.output_word(table.output)] = table.cells.address();
      call.frame[frame::wide_sums] |= Bits{1} << table.output;
    }
    call.frame[frame::roundings] = std::bit_cast<Bits>(static_cast<RoundingSink*>(&ledger_));
  }
  AccurateCall(const AccurateCall&) = delete;
  AccurateCall& operator=(const AccurateCall&) = delete;
  // This restores the frame, because the next part of a partial launch uses the same one.
  ~AccurateCall() {
    for (const Table& table : tables_) call_.frame[call_.output_word(table.output)] = table.destination;
    call_.frame[frame::wide_sums] = call_.frame[frame::roundings] = 0;
  }

  /// The call with the tables as its outputs.
  [[nodiscard]] KernelCall widened() const {
    if (tables_.empty()) return call_;
    return {.launch = launch_,
            .kernel = call_.kernel,
            .extents = call_.extents,
            .range = call_.range,
            .output_counts = counts_,
            .frame = call_.frame,
            .seconds_for_code = call_.seconds_for_code,
            .partial_results = call_.partial_results};
  }

  /// Into how many shares the updates can be cut, each with a table of its own for every floating sum.
  [[nodiscard]] int shares_for(std::int64_t updates) const {
    if (call_.kernel.traits.scans() ||
        std::ranges::count_if(call_.launch.outputs, is_floating_sum) != std::ssize(tables_))
      return 1;
    std::int64_t shares = most_shares;
    for (const Table& table : tables_)
      shares = std::min(shares, updates / fewest_updates_per_wide_copy /
                                    std::max<std::int64_t>(call_.output_counts[table.output], 1));
    return static_cast<int>(std::bit_floor(to_bits(shares)));
  }

  /// Adds the tables and the rounding errors to the destinations.
  void settle() const {
    ledger_.settle(call_);
    for (const Table& table : tables_) {
      const Type type = call_.launch.outputs[table.output].type;
      const auto* cell = reinterpret_cast<const double*>(table.cells.data());
      for (std::int64_t k = 0; k < call_.output_counts[table.output]; ++k, cell += wide_parts(type)) {
        const WideSum sum{.total = cell[0], .errors = wide_parts(type) > 1 ? cell[1] : 0};
        sum.add_to(type, std::bit_cast<void*>(table.destination), k);
      }
    }
  }

private:
  struct Table {
    std::size_t output;
    Bits destination;
    Buffer cells;
  };

  void add_table(std::size_t k, Pool& pool) {
    if (tables_.empty()) {
      launch_ = call_.launch;
      counts_.assign(call_.output_counts.begin(), call_.output_counts.end());
    }
    step::Output& output = launch_.outputs[k];
    counts_[k] *= wide_parts(std::exchange(output.type, Type::f64));
    output.identity = to_bits(-0.);
    tables_.push_back({.output = k,
                       .destination = call_.frame[call_.output_word(k)],
                       .cells = pool.allocate(counts_[k], sizeof(double))});
    fill_elements(output.type, tables_.back().cells.data(), counts_[k], output.identity);
  }

  const KernelCall& call_;
  RoundingLedger ledger_;
  Pooled<Table> tables_;
  step::Launch launch_;
  std::vector<std::int64_t> counts_;
};

} // namespace

void run_with_accurate_sums(const KernelCall& call, const cpu::Geometry& geometry, Pool& pool, int requested_threads) {
  const std::int64_t updates = geometry.rows() * geometry.length();
  const bool is_repeatable = std::ranges::any_of(call.launch.outputs, &step::Output::is_repeatable);
  if (updates <= longest_plain_sum || std::ranges::none_of(call.launch.outputs, is_floating_sum)) {
    run_kernel(call, geometry, pool, is_repeatable ? 1 : requested_threads);
    return;
  }
  AccurateCall accurate(call, pool, updates, is_repeatable ? 1 : usable_threads(requested_threads));
  if (is_repeatable) {
    run_kernel_in_shares(accurate.widened(), geometry, pool, requested_threads, accurate.shares_for(updates));
  } else {
    run_kernel(accurate.widened(), geometry, pool, requested_threads);
  }
  accurate.settle();
}

} // namespace espalier::detail
