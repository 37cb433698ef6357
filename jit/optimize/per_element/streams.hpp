// Inside one element, rows that are laid end to end need no offsets, because loops within loops can visit them:
//
//   for p < total: row = search(offsets, p); f(row, p - offsets[row])
//     becomes   for row < rows: for k < length(row): f(row, k)
//
// Such a sequence is a stream. It can be far longer than the element's data, as its pairs are, and is never stored if
// it is read in order or at single positions. A filter of a stream is a stream too.
#pragma once

#include "optimize/per_element/nest.hpp"

namespace espalier::detail::ir {

class Streams {
public:
  Streams(Builder builder, const Nest& nest) : builder_(builder), program_(builder.program()), nest_(nest) {}

  /// Whether `extent` is the length of a stream.
  [[nodiscard]] bool is_length(Id extent) const;
  /// Whether threads that share an element would have to store one of its streams, or, unless the element has a turn of
  /// its own, search for each of a stream's positions. One thread does better then.
  [[nodiscard]] bool are_costly_when_shared(const Ids& exits, bool in_turn) const;
  /// While the first loop of `pass` runs over a stream, replaces it by the loops that make the stream.
  void open(InnerPass& pass);
  /// If `id` asks for one position of a stream, or for its length, gives a fold that finds that without any memory.
  std::optional<Id> by_fold(Id id);

private:
  [[nodiscard]] bool is_own_offsets(Id array) const;
  [[nodiscard]] std::optional<Id> offsets_with_total(Id extent) const;
  [[nodiscard]] bool is_filtered_stream(Id array) const;
  /// A new index over the rows that `offsets` has, and the length of the row at that index.
  std::pair<Id, Id> rows_of(Id offsets, Id exists = Program::yes);
  bool open_rows(InnerPass& pass, Id offsets, Id exists);
  bool open_filter(InnerPass& pass, Id exists);
  Id total_of(Id offsets);
  Id find_row(Id offsets, Id position);
  Id find_kept(Id array, Id position);

  Builder builder_;
  const Program& program_;
  const Nest& nest_;
  std::map<std::pair<Id, Id>, Id> searches_; ///< By the array and the position.
};

} // namespace espalier::detail::ir
