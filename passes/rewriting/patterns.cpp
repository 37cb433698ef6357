// The functions that make patterns.
#include <espalier/tree_rules.hpp>

namespace espalier::tree {

Pattern Pattern::valued(std::int64_t number) const {
  Pattern same = *this;
  same.value = number;
  same.computed = {};
  return same;
}

Pattern Pattern::valued(Computation computation) const {
  Pattern same = *this;
  same.value.reset();
  same.computed = std::move(computation);
  return same;
}

Pattern Pattern::named(std::string text) const {
  Pattern same = *this;
  same.name = std::move(text);
  return same;
}

Pattern term(std::int32_t label, std::vector<Pattern> children) {
  return {.label = label, .children = std::move(children)};
}
Pattern any_term(std::string name, std::vector<Pattern> children) {
  return {.form = Pattern::Form::any_term, .name = std::move(name), .children = std::move(children)};
}
Pattern number(std::int64_t value) { return term(integer_label).valued(value); }
Pattern number(Computation computation) { return term(integer_label).valued(std::move(computation)); }
Pattern subtree(std::string name) { return {.form = Pattern::Form::subtree, .name = std::move(name)}; }
Pattern siblings(std::string name) { return {.form = Pattern::Form::siblings, .name = std::move(name)}; }

} // namespace espalier::tree
