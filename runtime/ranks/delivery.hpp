// Brings each rank the ranges of split arrays that it needs. Every rank can work out what the others need, so no
// requests are sent.
#pragma once

#include "pool.hpp"
#include "ranks/parts.hpp"

namespace espalier::detail::ranks {

/// What one rank works with.
struct Context {
  Group& group;
  Pool& pool;
  int threads = 0;
};

/// Memory that holds some ranges of an array's bytes, at the same distances from each other as in the whole array.
struct Window {
  Buffer memory;
  std::int64_t first = 0; ///< The byte of the array at which `memory` starts.

  /// The address that the array's first byte would have.
  [[nodiscard]] Bits origin() const { return memory.address() - to_bits(first); }
  [[nodiscard]] std::span<std::byte> operator[](Range range) const {
    return {memory.data() + (range.begin - first), to_bits(range.size())};
  }
};

using Wanted = std::function<Ranges(int rank)>;

class Delivery {
public:
  explicit Delivery(const Context& context) : context_(context) {}

  /// Orders the ranges of an array, and gives the array's number. With `in_one_window`, this rank will use all its
  /// ranges at once, so messages are received directly into one window.
  std::size_t add(const Buffer& array, const Wanted& wanted, bool in_one_window);
  /// Moves what was ordered. `meanwhile` runs in the meantime, and may use the data that this rank had already.
  void run(FunctionView<> meanwhile);
  [[nodiscard]] Window window(std::size_t array, const Ranges& ranges) const;

private:
  struct Source {
    Ranges ranges;
    Window window;
  };

  [[nodiscard]] Window assemble(const std::vector<Source>& sources, const Ranges& ranges) const;

  Context context_;
  std::vector<std::vector<Source>> sources_; ///< For each array. The first is this rank's own part.
  std::vector<Message> sent_, received_;
  bool moves_anything_ = false; ///< Whether any rank sends anything.
};

/// Brings each rank one range of an array. If it has that range already, nothing is copied.
Buffer deliver(const Context& context, const Buffer& array, const std::function<Range(int rank)>& wanted);
Buffer part_of(const Context& context, const Buffer& array, const Cuts& bytes);
Buffer whole_of(const Context& context, const Buffer& array, std::int64_t bytes);
Buffer copy_of(const Context& context, const Buffer& memory, std::int64_t bytes);

} // namespace espalier::detail::ranks
