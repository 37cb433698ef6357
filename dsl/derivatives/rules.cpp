#include "derivatives/rules.hpp"

#include <stdexcept>

namespace espalier::detail::derivatives {
namespace {

[[noreturn]] void refuse_node(const Node& node) {
  throw std::logic_error(
      describe(node.site, "espalier: internal error: this operation has no rule for its derivative"));
}

void link_nothing(const Node& /*node*/, Links& /*links*/) {}
void refuse_forward(ForwardPass& /*pass*/, const Node& node) { refuse_node(node); }
void refuse_reverse(ReversePass& /*pass*/, const Node& node, const std::vector<Terms>& /*terms*/) { refuse_node(node); }

void link_sort(const Node& node, Links& links) {
  for (std::size_t k = 0; k < node.operands.size(); ++k) links.add(node.operands[k], output_of(node, k));
}

/// For a node whose results are data or positions.
constexpr Rule constant_rule{link_nothing, refuse_forward, refuse_reverse};
/// An active sort has become a gather.
constexpr Rule sort_rule{link_sort, refuse_forward, refuse_reverse};

} // namespace

const Rule& rule_of(const Node& node) {
  switch (node.kind) {
  case Kind::constant:
  case Kind::literal:
  case Kind::argument:
  case Kind::input:
  case Kind::variable:
  case Kind::extent:
  case Kind::offsets:
  case Kind::nearest:
  case Kind::dictionary_encode: return constant_rule;
  case Kind::apply: return apply_rule;
  case Kind::cond: return cond_rule;
  case Kind::check: return check_rule;
  case Kind::read:
  case Kind::row:
  case Kind::nest:
  case Kind::stack:
  case Kind::materialize: return read_rule;
  case Kind::reshape: return reshape_rule;
  case Kind::concat: return concat_rule;
  case Kind::filter: return filter_rule;
  case Kind::split: return split_rule;
  case Kind::group: return group_rule;
  case Kind::sort: return sort_rule;
  case Kind::generate: return generate_rule;
  case Kind::zip_with: return zip_with_rule;
  case Kind::fold:
  case Kind::scan: return fold_rule;
  case Kind::scatter: return scatter_rule;
  case Kind::loop: return loop_rule;
  case Kind::rule: return given_rule;
  case Kind::interleave: break;
  }
  refuse_node(node);
}

} // namespace espalier::detail::derivatives
