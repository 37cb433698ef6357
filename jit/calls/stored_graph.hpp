// A graph as plain data. An exported function needs its graph to bind arguments and to word its errors.
#pragma once

#include "listing.hpp"

namespace espalier::detail {

struct StoredSite {
  std::string operation, place;
};

/// What binding and messages use of a node.
struct StoredNode {
  Kind kind = Kind::constant;
  Op op = Op::add;
  Bounds bounds = Bounds::checked;
  ErrorClass error = ErrorClass::check;
  bool from_right = false, sweeps = false, from_operator = false, is_parameter = false, prints_site = false;
  bool is_hash_seed = false; ///< Each process has a seed of its own.
  int axis = 0;
  Bits bits = 0;
  std::vector<Signature> outputs;
  std::vector<StoredSite> sites; ///< Its own, and then `Node::joined_by`.
  std::string format;
  std::array<std::vector<Reference>, 3> links; ///< Its operands, variables and body.

  // An input has these too.
  std::vector<std::int64_t> shape;
  int step = 1;
  StructOrder struct_order = StructOrder::none;
  std::uint64_t first_byte = 0, bytes = 0; ///< Its place among the captured arrays.
};

struct StoredGraph {
  std::vector<StoredNode> nodes;
  std::vector<Reference> results;
};

/// `place_array` puts the contents of a captured array among the others, and gives its first byte.
StoredGraph stored_graph(const Listing& listing, const std::function<std::uint64_t(const Buffer&)>& place_array);

/// The outputs of each node. They refer to the text in `graph` and to `arrays`, which must outlive them.
std::vector<Fields> restored_nodes(const StoredGraph& graph, const std::byte* arrays);

} // namespace espalier::detail
