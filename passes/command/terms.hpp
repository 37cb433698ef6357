// A document as the labels and values that rules work on, and back.
#pragma once

#include <espalier/tree_conversion.hpp>
#include <espalier/tree_documents.hpp>

namespace espalier::tree::command {

struct Terms {
  void add(std::int32_t level, std::int32_t own_label, std::int64_t own_value, std::int32_t own_datum);

  std::vector<std::int32_t> depth, label;
  std::vector<std::int64_t> value;
  std::vector<std::int32_t> datum; ///< The node of the document that each stands for, or was made in place of.
};

/// Each list has the label `(`, and the dot of an improper one is a leaf.
Terms sexp_as_terms(const Document& document, Symbols& symbols);
/// An `object` has a node for each member, whose label is its name in quotation marks, and whose child is its value.
Terms json_as_terms(const Document& document, Symbols& symbols);

// These raise `FormatError`, at a place in `source`, if the rules have made something that the format cannot hold.
Document terms_as_sexp(const Terms& terms, const Symbols& symbols, const Document& original, const Source& source);
Document terms_as_json(const Terms& terms, const Symbols& symbols, const Document& original, const Source& source);

} // namespace espalier::tree::command
