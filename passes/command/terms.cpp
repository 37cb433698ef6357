#include "terms.hpp"

#include "../documents/internal.hpp"

#include <espalier/tree_rules.hpp>
#include <fmt/format.h>

#include <unordered_set>

namespace espalier::tree::command {
namespace {

void add_atom(Terms& terms, std::int32_t depth, const Document& document, std::int32_t node, Symbols& symbols) {
  const std::optional<std::int64_t> number = integer_of(document.data[node]);
  terms.add(depth, number ? integer_label : symbols.intern(document.data[node].text), number.value_or(0), node);
}

/// What the writers of both formats need.
class TermWriter {
public:
  TermWriter(const Terms& all, const Symbols& symbols, const Document& document, const Source& source)
      : terms(all), original(document), end(subtree_ends(all.depth)), symbols_(symbols), source_(source) {
    result.texts = document.texts;
  }

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(end.size()); }
  [[nodiscard]] const Datum& old(std::int32_t node) const { return original.data[terms.datum[node]]; }
  [[nodiscard]] std::string_view label(std::int32_t node) const {
    return terms.label[node] == integer_label ? "an integer" : std::string_view(symbols_[terms.label[node]]);
  }
  [[noreturn]] void fail(std::int32_t node, std::string_view problem) const {
    source_.fail(old(node).offset, fmt::format("the rules have rewritten this, and {}", problem));
  }

  /// A datum that has not changed keeps its spelling. `read` tells the kind of any other.
  Datum atom(std::int32_t node, Document (*read)(const Source&)) {
    Datum datum = old(node);
    datum.is_tail = false;
    if (terms.label[node] == integer_label) {
      if (integer_of(datum) != terms.value[node]) datum.text = result.keep(std::to_string(terms.value[node]));
      datum.kind = Kind::number;
    } else if (datum.text != label(node)) {
      const auto [known, is_new] = atoms_.try_emplace(terms.label[node]);
      if (is_new)
        known->second = {.text = result.keep(std::string(label(node))),
                         .kind = parsed(node, Source("", std::string(label(node))), read).data[0].kind};
      datum.text = known->second.text;
      datum.kind = known->second.kind;
    }
    return datum;
  }

  /// The result points into `text`.
  Document parsed(std::int32_t node, const Source& text, Document (*read)(const Source&)) const {
    try {
      return read(text);
    } catch (const FormatError&) {
      fail(node, fmt::format("{} is not valid in this format", label(node)));
    }
  }

  const Terms& terms;
  const Document& original;
  std::vector<std::int32_t> end;
  Document result;

private:
  const Symbols& symbols_;
  const Source& source_;
  std::unordered_map<std::int32_t, Datum> atoms_;
};

Datum list_at(TermWriter& writer, std::int32_t node) {
  Datum datum = writer.old(node);
  // A mark such as ' stays only with the word that it stands for.
  const bool has_old_head = writer.end[node] > node + 1 &&
                            writer.terms.datum[node + 1] == writer.terms.datum[node] + 1 &&
                            writer.label(node + 1) == writer.old(node + 1).text;
  const bool is_list = writer.label(node) == "(";
  if (is_list ? datum.kind != Kind::list || (datum.text != "[" && !has_old_head) : datum.text != writer.label(node))
    datum.text = is_list ? "(" : writer.result.keep(std::string(writer.label(node)));
  datum.kind = is_list ? Kind::list : Kind::vector;
  return datum;
}

/// An object or array that is being written.
struct JsonContainer {
  std::int32_t end = 0;
  bool is_object = false;
  std::unordered_set<std::string_view> names = {};
  bool has_changed = false;
};

std::string_view member_name(TermWriter& writer, std::int32_t node, JsonContainer& object) {
  const std::string_view label = writer.label(node);
  if (!label.starts_with('"') || writer.end[node] == node + 1 || writer.end[node + 1] != writer.end[node])
    writer.fail(node, "a member of an object must have the form (\"name\" value)");
  std::optional<std::string_view> name = writer.original.keys[writer.terms.datum[node]];
  if (name != label.substr(1, label.size() - 2)) {
    const Source text("", fmt::format("{{{}: 0}}", label));
    const Document member = writer.parsed(node, text, read_json);
    name = writer.result.keep(std::string(member.keys[1].value()));
    object.has_changed = true;
  }
  if (!object.names.insert(name.value()).second && object.has_changed)
    writer.fail(node, fmt::format("an object has two members with the name {}", label));
  return name.value();
}

} // namespace

void Terms::add(std::int32_t level, std::int32_t own_label, std::int64_t own_value, std::int32_t own_datum) {
  depth.push_back(level);
  label.push_back(own_label);
  value.push_back(own_value);
  datum.push_back(own_datum);
}

Terms sexp_as_terms(const Document& document, Symbols& symbols) {
  Terms terms;
  const std::int32_t list = symbols.intern("(");
  for (std::int32_t node = 0; node < document.size(); ++node) {
    if (document.data[node].is_tail) terms.add(document.depth[node], symbols.intern("."), 0, node);
    document.data[node].kind == Kind::list ? terms.add(document.depth[node], list, 0, node)
                                           : add_atom(terms, document.depth[node], document, node, symbols);
  }
  return terms;
}

Terms json_as_terms(const Document& document, Symbols& symbols) {
  Terms terms;
  std::vector<std::int32_t> levels{0}; // For each depth in the document, that of the terms there.
  for (std::int32_t node = 0; node < document.size(); ++node) {
    levels.resize(static_cast<std::size_t>(document.depth[node]) + 1);
    std::int32_t level = levels.back();
    if (const std::optional<std::string_view> key = document.keys[node])
      terms.add(level++, symbols.intern(fmt::format("\"{}\"", *key)), 0, node);
    const Kind kind = document.data[node].kind;
    is_container(kind) ? terms.add(level, symbols.intern(kind == Kind::object ? "object" : "array"), 0, node)
                       : add_atom(terms, level, document, node, symbols);
    levels.push_back(level + 1);
  }
  return terms;
}

Document terms_as_sexp(const Terms& terms, const Symbols& symbols, const Document& original, const Source& source) {
  TermWriter writer(terms, symbols, original, source);
  std::vector<std::int32_t> path;
  for (std::int32_t node = 0; node < writer.size(); ++node) {
    path.resize(static_cast<std::size_t>(terms.depth[node]));
    const bool is_tail = writer.label(node) == ".";
    if (is_tail && (path.empty() || writer.label(path.back()) != "(" || path.back() + 1 == node ||
                    writer.end[path.back()] == node + 1 || writer.end[node + 1] != writer.end[path.back()] ||
                    writer.label(node + 1) == "."))
      writer.fail(node, "a dot can only come before the last datum of a list, and after another");
    node += is_tail ? 1 : 0;
    const std::string_view label = writer.label(node);
    const bool opens = label == "(" || label == "#(" || label == "#u8(" || label == "#vu8(";
    Datum datum = opens ? list_at(writer, node) : writer.atom(node, read_sexp);
    const bool is_byte = terms.label[node] == integer_label && terms.value[node] >= 0 && terms.value[node] < 256;
    if (!path.empty() && writer.label(path.back()).ends_with("8(") && !is_byte && datum.text != writer.old(node).text)
      writer.fail(node, "a bytevector holds integers from 0 to 255");
    datum.is_tail = is_tail;
    writer.result.add(terms.depth[node], datum);
    path.push_back(node);
  }
  return std::move(writer.result);
}

Document terms_as_json(const Terms& terms, const Symbols& symbols, const Document& original, const Source& source) {
  TermWriter writer(terms, symbols, original, source);
  std::vector<JsonContainer> open;
  for (std::int32_t node = 0; node < writer.size(); ++node) {
    while (!open.empty() && open.back().end <= node) open.pop_back();
    const bool is_member = !open.empty() && open.back().is_object;
    writer.result.keys.push_back(is_member ? std::optional(member_name(writer, node++, open.back())) : std::nullopt);
    const std::string_view label = writer.label(node);
    const auto depth = static_cast<std::int32_t>(open.size());
    if (label != "object" && label != "array") {
      if (writer.end[node] > node + 1)
        writer.fail(node, fmt::format("{} has children, but is no object or array, nor a member of an object", label));
      writer.result.add(depth, writer.atom(node, read_json));
      continue;
    }
    const bool is_object =
        open.emplace_back(JsonContainer{.end = writer.end[node], .is_object = label == "object"}).is_object;
    writer.result.add(depth, {.text = is_object ? "{" : "[",
                              .kind = is_object ? Kind::object : Kind::array,
                              .offset = writer.old(node).offset});
  }
  return std::move(writer.result);
}

} // namespace espalier::tree::command
