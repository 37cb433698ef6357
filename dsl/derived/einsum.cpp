// Makes an `einsum` a sequence of contractions of two arrays each. Their order depends only on the string, because one
// program serves all extents.
#include "derived/einsum_labels.hpp"
#include "derived/folds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace espalier::detail::derived {
namespace {

/// An operand, or the result of a contraction. One without axes may be a scalar.
struct EinsumTerm {
  Fields fields;
  AxisLabels labels;
};
using EinsumTerms = std::vector<EinsumTerm>;

bool has_label(const AxisLabels& labels, AxisLabel label) { return std::ranges::count(labels, label) > 0; }

/// The labels of the terms, each once, in the order in which they first appear.
AxisLabels labels_in(const EinsumTerms& terms) {
  AxisLabels all;
  for (const EinsumTerm& term : terms) {
    for (const AxisLabel label : term.labels) {
      if (!has_label(all, label)) all.push_back(label);
    }
  }
  return all;
}

class Einsum {
public:
  Einsum(std::string_view text, Operands operands, Domain domain, Site site) : domain_(domain), site_(site) {
    std::vector<int> ranks;
    for (const Fields* operand : operands) ranks.push_back((*operand)[0].rank());
    const EinsumLabels labels = einsum_labels(text, ranks, site);
    output_ = labels.output;
    for (const Fields* operand : operands) terms_.push_back({*operand, labels.operands[terms_.size()]});
    for (const AxisLabel label : labels_in(terms_)) extents_.emplace(label, checked_extent(label, text));
  }

  Fields result() {
    for (std::size_t k = 0; k < terms_.size() && terms_.size() > 1; ++k) {
      const AxisLabels kept = needed_after({k});
      if (kept != labels_in({terms_[k]})) terms_[k] = contracted({terms_[k]}, kept);
    }
    while (terms_.size() > 2) {
      const auto [first, second] = cheapest_pair();
      terms_[first] = contracted({terms_[first], terms_[second]}, needed_after({first, second}));
      terms_.erase(terms_.begin() + static_cast<std::ptrdiff_t>(second));
    }
    return contracted(terms_, output_).fields;
  }

private:
  /// The extent of the axes with this label, which fails unless they agree.
  [[nodiscard]] Value checked_extent(AxisLabel label, std::string_view text) const {
    std::vector<std::pair<std::size_t, BroadcastAxis>> uses;
    for (std::size_t k = 0; k < terms_.size(); ++k) {
      const BroadcastShape shape = graph::broadcast_shape(terms_[k].fields[0]);
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (terms_[k].labels[axis] == label) uses.emplace_back(k, shape[axis]);
      }
    }
    // An axis that stretches has no extent of its own, so the others come first.
    std::ranges::sort(uses, {}, [](const auto& use) { return std::pair(use.second.stretches, use.first); });
    const std::string name = label < 0 ? "an axis of ..." : fmt::format("the axis {}", static_cast<char>(label));
    const Value& first = uses[0].second.extent;
    Value extent = first;
    for (std::size_t k = 1; k < uses.size(); ++k) {
      const auto& [operand, axis] = uses[k];
      const std::string format = fmt::format("in \"{}\", {} has the extent {{}} in operand {}, but {{}} in operand {}",
                                             text, name, uses[0].first + 1, operand + 1);
      const Scalar agrees = Scalar(axis.extent).equals(axis.stretches ? index_constant(1) : Scalar(first));
      extent = graph::require(agrees, extent, ErrorClass::shape, format, {first, axis.extent}, site_);
    }
    return extent;
  }

  /// The labels of the chosen terms that the output or another term has too.
  [[nodiscard]] AxisLabels needed_after(const std::vector<std::size_t>& chosen) const {
    EinsumTerms inside;
    EinsumTerms outside{{.fields = {}, .labels = output_}};
    for (std::size_t k = 0; k < terms_.size(); ++k)
      (std::ranges::count(chosen, k) > 0 ? inside : outside).push_back(terms_[k]);
    AxisLabels kept = labels_in(inside);
    std::erase_if(kept, [others = labels_in(outside)](AxisLabel label) { return !has_label(others, label); });
    return kept;
  }

  /// The pair whose contraction runs over the fewest axes, and among those, whose result has the fewest.
  [[nodiscard]] std::pair<std::size_t, std::size_t> cheapest_pair() const {
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t first = 0; first < terms_.size(); ++first) {
      for (std::size_t second = first + 1; second < terms_.size(); ++second) pairs.emplace_back(first, second);
    }
    return std::ranges::min(pairs, {}, [&](const auto& pair) {
      return std::pair(labels_in({terms_[pair.first], terms_[pair.second]}).size(),
                       needed_after({pair.first, pair.second}).size());
    });
  }

  [[nodiscard]] Fields shape_of(const AxisLabels& labels) const {
    Fields shape;
    for (const AxisLabel label : labels) shape.add(extents_.at(label));
    return shape;
  }

  /// The product of one or two terms where the axes `labels` have the indices `at`.
  [[nodiscard]] Fields product_at(const EinsumTerms& factors, const AxisLabels& labels, const Fields& at) const {
    std::vector<Fields> elements;
    for (const auto& [fields, own] : factors) {
      Fields indices;
      for (const BroadcastAxis& axis : graph::broadcast_shape(fields[0])) {
        const auto place = static_cast<std::size_t>(std::ranges::find(labels, own[indices.size()]) - labels.begin());
        indices.add(axis.stretches ? index_constant(0) : Scalar(at[place]));
      }
      elements.push_back(fields[0].is_array() ? graph::read(fields, indices, Bounds::trusted) : fields);
    }
    return elements.size() == 1 ? convert_to(domain_, elements[0])
                                : apply_to_scalars(Op::multiply, domain_, elements, site_);
  }

  /// Sums the product of one or two terms over each axis that is not among `kept`.
  [[nodiscard]] EinsumTerm contracted(const EinsumTerms& factors, const AxisLabels& kept) const {
    AxisLabels summed = labels_in(factors);
    std::erase_if(summed, [&](AxisLabel label) { return has_label(kept, label); });
    AxisLabels all = kept;
    const auto products = [&](const Fields& outer, const AxisLabels& axes) {
      return graph::generate(
          shape_of(axes), [&](const Fields& at) { return product_at(factors, all, outer + at); }, site_);
    };
    if (summed.empty()) return {products({}, all), kept};
    if (summed.size() == 1) {
      // As in `matmul`, the summed axis comes before the last one, unless all reads are contiguous along it.
      const auto is_strided = [&](const EinsumTerm& term) {
        return has_label(term.labels, summed[0]) && term.labels.back() != summed[0];
      };
      const auto axis = static_cast<int>(kept.size()) - (!kept.empty() && std::ranges::any_of(factors, is_strided));
      all.insert(all.begin() + axis, summed[0]);
      return {wrapping_fold(products({}, all), Op::add, domain_, axis, site_), kept};
    }
    all.insert(all.end(), summed.begin(), summed.end());
    const auto total = [&](const Fields& outer) {
      return wrapping_fold(products(outer, summed), Op::add, domain_, every_axis, site_);
    };
    return {kept.empty() ? total({}) : graph::generate(shape_of(kept), total, site_), kept};
  }

  Domain domain_;
  Site site_;
  EinsumTerms terms_;
  AxisLabels output_;
  std::map<AxisLabel, Value> extents_;
};

} // namespace

Fields einsum(std::string_view text, Operands operands, Domain domain, Site site) {
  return Einsum(text, operands, domain, site).result();
}

} // namespace espalier::detail::derived
