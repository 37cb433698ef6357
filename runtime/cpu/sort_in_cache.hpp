// A stable radix sort of few enough records to stay in one core's cache.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

namespace espalier::detail {

/// A range of keys: they are at least `lowest`, and their distance from it fits in `bits` bits.
template <class Key> struct KeyRange {
  Key lowest = 0;
  int bits = 0;

  static KeyRange between(Key low, Key high) { return {low, static_cast<int>(std::bit_width(Key(high - low)))}; }
};

inline constexpr int widest_digit = 11;

template <class Record> class CacheSort {
public:
  using Key = decltype(Record::key);

  /// The result is in `records` or in `spare`, which has room for as many.
  static Record* sort(std::span<Record> records, Record* spare) {
    if (records.size() <= longest_insertion) return by_insertion(records);
    Key low = records[0].key;
    Key high = low;
    for (const Record& record : records) {
      low = std::min(low, record.key);
      high = std::max(high, record.key);
    }
    return sort(records, spare, KeyRange<Key>::between(low, high));
  }

  static Record* sort(std::span<Record> records, Record* spare, KeyRange<Key> range) {
    if (range.bits == 0) return records.data();
    if (records.size() <= longest_insertion) return by_insertion(records);
    const int digit = std::min(static_cast<int>(std::bit_width(records.size())), widest_digit);
    if (range.bits <= digit) return from_the_bottom<1>(records, spare, range);
    if (range.bits <= 2 * digit) return from_the_bottom<2>(records, spare, range);
    if (range.bits <= 3 * digit) return from_the_bottom<3>(records, spare, range);
    return from_the_top(records, spare, range, digit);
  }

private:
  static constexpr std::size_t longest_insertion = 24;
  using Counts = std::array<std::uint32_t, std::size_t{1} << widest_digit>;

  static Record* by_insertion(std::span<Record> records) {
    for (std::size_t k = 1; k < records.size(); ++k) {
      const Record next = records[k];
      std::size_t place = k;
      for (; place > 0 && next.key < records[place - 1].key; --place) records[place] = records[place - 1];
      records[place] = next;
    }
    return records.data();
  }

  static void to_starts(Counts& counts, std::size_t digits) {
    for (std::uint32_t start = 0; std::uint32_t& count : std::span(counts).first(digits))
      start += std::exchange(count, start);
  }

  template <int Passes> static Record* from_the_bottom(std::span<Record> records, Record* spare, KeyRange<Key> range) {
    const int width = (range.bits + Passes - 1) / Passes;
    const Key mask = (Key{1} << width) - 1;
    std::array<Counts, Passes> counts;
    for (Counts& each : counts) std::fill_n(each.begin(), mask + 1, 0);
    for (const Record& record : records) {
      Key rest = record.key - range.lowest;
      for (int pass = 0; pass < Passes; ++pass, rest >>= width) ++counts[pass][rest & mask];
    }
    for (int shift = 0; Counts & starts : counts) {
      to_starts(starts, mask + 1);
      for (const Record record : records) spare[starts[(Key(record.key - range.lowest) >> shift) & mask]++] = record;
      spare = std::exchange(records, {spare, records.size()}).data();
      shift += width;
    }
    return records.data();
  }

  // With about one record for each value of the digit, an insertion sort has little left to do.
  static Record* from_the_top(std::span<Record> records, Record* spare, KeyRange<Key> range, int width) {
    const int shift = range.bits - width;
    const std::size_t digits = std::size_t{1} << width;
    Counts places;
    std::fill_n(places.begin(), digits, 0);
    for (const Record& record : records) ++places[Key(record.key - range.lowest) >> shift];
    to_starts(places, digits);
    for (const Record record : records) spare[places[Key(record.key - range.lowest) >> shift]++] = record;
    for (std::uint32_t begin = 0; const std::uint32_t end : std::span(places).first(digits)) {
      if (end - begin > longest_insertion) {
        const Record* sorted = sort({spare + begin, spare + end}, records.data() + begin);
        if (sorted != spare + begin) std::copy_n(sorted, end - begin, spare + begin);
      }
      begin = end;
    }
    return by_insertion({spare, records.size()});
  }
};

} // namespace espalier::detail
