// Compiled programs by structure. It keeps those used last, and learns which literals vary.
#pragma once

#include "cache/kernel_cache.hpp"
#include "lower.hpp"

#include <list>

namespace espalier::detail {

/// It holds no node of any graph, so the cache never keeps a user's data alive.
struct CompiledProgram {
  Plan plan;
  std::vector<FailureSite> sites;
  std::vector<std::optional<Bits>> constants; ///< By scalar slot.
  mutable bool has_run = false;               ///< On the CPU. Accessed atomically.
};

/// The value of each literal, by scalar slot.
std::vector<std::optional<Bits>> literal_values(const Listing& listing, std::span<const Bits> scalars);

class ProgramCache {
public:
  static constexpr std::size_t default_capacity = 256;

  ProgramCache(KernelCache& kernels, Purpose purpose, std::size_t capacity = default_capacity)
      : kernels_(kernels), purpose_(std::move(purpose)), capacity_(capacity) {}

  /// A program that is right for `listing` with these values in its scalar slots.
  std::shared_ptr<const CompiledProgram> find_or_compile(const Listing& listing, std::span<const Bits> scalars);

  [[nodiscard]] std::size_t compilations() const { return compilations_; }
  [[nodiscard]] std::size_t size() const;

private:
  /// Its own lock lets other programs run while this one compiles.
  struct Entry {
    Digest digest;
    std::mutex mutex;
    std::shared_ptr<const CompiledProgram> program;
    int compilations = 0;
  };
  using Entries = std::list<std::shared_ptr<Entry>>;

  std::shared_ptr<Entry> entry_for(const Digest& digest);

  KernelCache& kernels_;
  Purpose purpose_;
  std::size_t capacity_;
  mutable std::mutex mutex_;
  Entries by_last_use_;
  std::map<Digest, Entries::iterator> by_digest_;
  std::atomic<std::size_t> compilations_ = 0;
};

} // namespace espalier::detail
