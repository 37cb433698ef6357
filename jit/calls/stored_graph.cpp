#include "calls/stored_graph.hpp"

#include "failure.hpp"
#include "library_kernels.hpp"

namespace espalier::detail {
namespace {

StoredSite stored_site(Site site) { return {.operation = site.operation, .place = place_of(site)}; }

Site restored_site(const StoredSite& site) {
  return {.operation = site.operation.c_str(),
          .location = {},
          .stored_place = site.place.empty() ? nullptr : site.place.c_str()};
}

/// Copies the members that a `Node` and a `StoredNode` have in common.
void copy_attributes(auto& to, const auto& from) {
  const auto members = [](auto& node) {
    return std::tie(node.kind, node.op, node.bounds, node.error, node.from_right, node.sweeps, node.from_operator,
                    node.is_parameter, node.prints_site, node.axis, node.bits, node.outputs, node.format);
  };
  members(to) = members(from);
}

} // namespace

StoredGraph stored_graph(const Listing& listing, const std::function<std::uint64_t(const Buffer&)>& place_array) {
  StoredGraph graph{.nodes = {}, .results = listing.results()};
  for (std::uint32_t entry = 0; entry < listing.entries().size(); ++entry) {
    const Node& node = listing.node(entry);
    StoredNode& stored = graph.nodes.emplace_back();
    copy_attributes(stored, node);
    stored.is_hash_seed = node.kind == Kind::literal && node.bits == hash_seed();
    if (stored.is_hash_seed) stored.bits = 0;
    stored.sites.push_back(stored_site(node.site));
    for (const Site& site : node.joined_by) stored.sites.push_back(stored_site(site));
    for (std::size_t k = 0; const auto links : {listing.operands(entry), listing.variables(entry), listing.body(entry)})
      stored.links.at(k++).assign(links.begin(), links.end());
    if (node.kind != Kind::input) continue;
    std::tie(stored.shape, stored.step, stored.struct_order) =
        std::tie(node.data->shape, node.data->step, node.data->struct_order);
    if (node.is_parameter) continue;
    stored.first_byte = place_array(node.data->buffer);
    stored.bytes = node.data->buffer.bytes();
  }
  return graph;
}

std::vector<Fields> restored_nodes(const StoredGraph& graph, const std::byte* arrays) {
  std::vector<Fields> nodes;
  for (const StoredNode& stored : graph.nodes) {
    auto node = std::make_unique<Node>();
    copy_attributes(*node, stored);
    if (stored.is_hash_seed) node->bits = hash_seed();
    node->site = restored_site(stored.sites.at(0));
    for (const StoredSite& site : std::span(stored.sites).subspan(1)) node->joined_by.push_back(restored_site(site));
    for (std::size_t k = 0; Fields * fields : {&node->operands, &node->variables, &node->body}) {
      for (const auto& [entry, output] : stored.links.at(k++)) fields->add(nodes.at(entry)[output]);
    }
    if (stored.kind == Kind::input) {
      node->data = std::make_unique<Column>(Column{.type = stored.outputs.at(0).type,
                                                   .buffer = Buffer(arrays + stored.first_byte, stored.bytes),
                                                   .shape = stored.shape,
                                                   .step = stored.step,
                                                   .struct_order = stored.struct_order});
    }
    nodes.push_back(graph::finish(std::move(node)));
  }
  return nodes;
}

} // namespace espalier::detail
