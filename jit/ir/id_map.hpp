// A map from instructions to instructions, with open addressing. Every walk over a program fills one, so it allocates
// nothing for each entry.
#pragma once

#include "ir/fields.hpp"

#include <utility>

namespace espalier::detail::ir {

class IdMap {
public:
  /// Null if there is no such key. The next insertion may move the value.
  [[nodiscard]] const Id* find(Id key) const {
    if (slots_.empty()) return nullptr;
    const Slot& slot = slots_[place_of(key)];
    return slot.key == key ? &slot.value : nullptr;
  }

  /// Gives false, and keeps the old value, if the key is there already.
  bool insert(Id key, Id value = 0) {
    if (2 * size_ >= slots_.size()) grow();
    Slot& slot = slots_[place_of(key)];
    if (slot.key == key) return false;
    slot = {.key = key, .value = value};
    ++size_;
    return true;
  }

private:
  static constexpr Id no_key = ~Id{0};
  struct Slot {
    Id key = no_key, value = 0;
  };

  [[nodiscard]] std::size_t place_of(Id key) const {
    std::size_t place = (key * 0x9E3779B97F4A7C15ULL) >> 32U;
    for (;; ++place) {
      place &= slots_.size() - 1;
      if (slots_[place].key == key || slots_[place].key == no_key) return place;
    }
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.empty() ? 32 : 4 * slots_.size()))) {
      if (slot.key != no_key) slots_[place_of(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

} // namespace espalier::detail::ir
