// Numbers equal subtrees alike. Hashes propose the numbers, and one more pass proves them: if each node has the label
// and the size of the first node with its number, and its children have the numbers of that node's children, then by
// induction on the size the subtrees are equal. If the proof fails, other hashes are tried.
#include "analysis.hpp"

#include <espalier/tree_attributes.hpp>

namespace espalier::tree {
namespace {

using Hash = Exp<std::uint64_t>;

Hash mixed(const Hash& hash) {
  const Hash spread = (hash ^ (hash >> 32)) * std::uint64_t{0xd6e8feb86659fd93};
  return spread ^ (spread >> 29);
}

Vector<std::uint64_t> subtree_hashes(const Forest& forest, const Vector<std::uint64_t>& own) {
  return bottom_up<std::uint64_t>(forest, [&](const Node& node, const Vector<std::uint64_t>& children) {
    // Few nodes have more than two children, so a loop over only the others is seldom mispredicted.
    const auto child = [&](std::int64_t k) { return gather_or(children, Index(k), std::uint64_t{0}); };
    const Hash start =
        mixed(detail::trusted_element(own, node) + child(0) + (child(1) * std::uint64_t{0x9e3779b97f4a7c15}));
    return accumulate(drop(children, 2), start,
                      [](const Hash& hash, const Hash& next) { return mixed(mixed(hash) + next); });
  });
}

/// `twin` is the first node with the same number as each node.
Marks is_like_twin(const Forest& forest, const Nodes& ids, const Nodes& twin) {
  const Nodes same_child = forest.node - forest.parent + gather_or(twin, forest.parent, -1);
  return (gather(forest.end, twin) - twin == forest.end - forest.node) & (gather_or(ids, same_child, -1) == ids);
}

} // namespace
} // namespace espalier::tree

namespace espalier::detail {

tree::Nodes subtree_ids(const tree::Forest& forest, const Fields& labels, Site site) {
  using Attempt = std::tuple<tree::Nodes, Exp<std::uint64_t>, Exp<bool>>;
  const auto attempt = [&](const Attempt& last) {
    const Exp<std::uint64_t> number = std::get<1>(last);
    const Vector<std::uint64_t> own{Trusted{}, {derived::hashes_of(labels, fields_of(number)[0], site)}};
    const Fields codes = derived::dictionary_of(fields_of(tree::subtree_hashes(forest, own)), site);
    const tree::Nodes ids = tree::as_nodes(typed<Vector<std::uint32_t>>(codes));
    const tree::Nodes twin = materialize(tree::as_nodes(gather(typed<Vector<std::int64_t>>(codes, 1), ids)));
    const Vector<bool> has_label{Trusted{}, {derived::equals_key_at(labels, fields_of(twin)[0], site)}};
    return Attempt{ids, number + 1U, all(has_label & tree::is_like_twin(forest, ids, twin))};
  };
  return std::get<0>(while_loop(Attempt{}, [](const Attempt& last) { return !std::get<2>(last); }, attempt));
}

} // namespace espalier::detail
