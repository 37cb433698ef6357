// Runs the edits, such as `remove:string`, on S-expressions or JSON.
#include "run.hpp"

#include <fmt/format.h>

#include <map>
#include <unordered_map>

namespace espalier::tree::command {
namespace {

const std::map<std::string, Edit (*)(const Nodes&, const Vector<bool>&, std::source_location)> edits{
    {"remove", remove}, {"splice", splice}, {"wrap", wrap}, {"lift", lift}};

/// How a node of the edited forest came about.
enum Origin : std::uint8_t { kept, wrapper, left_behind };

/// Marks the objects that have a member with this name and value. A string's quotation marks may be left out.
void mark_owners(const Document& document, std::string_view name, std::string_view value,
                 std::vector<std::uint8_t>& marks) {
  std::vector<std::size_t> path;
  for (std::size_t node = 0; node < document.keys.size(); ++node) {
    path.resize(static_cast<std::size_t>(document.depth[node]));
    const Datum& datum = document.data[node];
    const bool has_value =
        datum.text == value || (datum.kind == Kind::string && datum.text.substr(1, datum.text.size() - 2) == value);
    if (!path.empty() && document.keys[node] == name && has_value) marks[path.back()] = 1;
    path.push_back(node);
  }
}

/// Marks the nodes of a kind. A kind matches a datum's own kind, the symbol that starts a list, or the name of an
/// object's member. `@string` asks only for the first, and `.name` only for the last.
Vector<bool> nodes_of_kind(Run& run, const Document& document, std::string_view kind) {
  std::vector<std::uint8_t> matches(document.data.size());
  std::array<bool, kind_names.size()> is_type{};
  std::ranges::transform(kind_names, is_type.begin(),
                         [&](std::string_view type) { return kind.substr(kind.starts_with('@') ? 1 : 0) == type; });
  for (std::size_t node = 0; node < matches.size() && !kind.empty(); ++node) {
    const Datum& datum = document.data[node];
    const bool has_head =
        datum.kind == Kind::list && node + 1 < matches.size() && document.depth[node + 1] > document.depth[node];

    const auto has_name = [&](std::string_view name) { return !document.keys.empty() && document.keys[node] == name; };
    matches[node] = is_type.at(static_cast<std::size_t>(datum.kind)) ||
                    (has_head && document.data[node + 1].text == kind) || has_name(kind) ||
                    (kind[0] == '.' && has_name(kind.substr(1)));
  }
  if (const std::size_t equals = kind.find('='); kind.starts_with('.') && equals != std::string_view::npos)
    mark_owners(document, kind.substr(1, equals - 1), kind.substr(equals + 1), matches);
  if (!kind.empty() && std::ranges::count(matches, 1) == 0) run.note_missing(kind);
  return use(std::move(matches)) != 0;
}

/// Repairs objects after a splice. A member without a name is named by its position, and a name that is taken gets a
/// suffix.
void name_members(Document& document) {
  const std::vector<std::int32_t> end = subtree_ends(document.depth);
  for (std::int32_t object = 0; object < document.size(); ++object) {
    if (document.data[object].kind != Kind::object) continue;
    std::unordered_map<std::string_view, int> uses;
    std::vector<std::pair<std::int32_t, std::string>> unnamed;
    for (std::int32_t member = object + 1, position = 0; member < end[object]; member = end[member], ++position) {
      const std::optional<std::string_view> key = document.keys[member];
      if (!key || !uses.emplace(*key, 1).second)
        unnamed.emplace_back(member, key ? std::string(*key) : std::to_string(position));
    }
    for (const auto& [member, wanted] : unnamed) {
      std::string name = wanted;
      while (uses.contains(name)) name = fmt::format("{}_{}", wanted, ++uses.at(wanted));
      document.keys[member] = uses.emplace(document.keep(std::move(name)), 1).first->first;
    }
  }
}

/// Builds the edited document. A leaf that `lift` left behind names the tree that its node went to, counting from 0.
Document edited(const Document& document, const Request& request, std::vector<std::int32_t> depth,
                std::span<const std::int32_t> source, std::span<const std::uint8_t> origin) {
  const bool is_json = request.format == Format::json;
  Document result{.depth = std::move(depth), .data = {}, .keys = {}};
  reserve_large(result.data, source.size());
  reserve_large(result.keys, is_json ? source.size() : 0);
  std::vector<std::int32_t> trees(document.data.size(), -1);
  for (std::int32_t node = 0, count = 0; node < result.size(); ++node) {
    if (result.depth[node] == 0 && origin[node] != left_behind) trees[source[node]] = count;
    count += result.depth[node] == 0 ? 1 : 0;
  }
  for (std::size_t node = 0; node < source.size(); ++node) {
    Datum& datum = result.data.emplace_back(document.data[source[node]]);
    if (is_json) result.keys.push_back(document.keys[source[node]]);
    if (origin[node] == kept) continue;
    const std::string tree = trees[source[node]] < 0 ? "removed" : std::to_string(trees[source[node]]);
    datum.kind = origin[node] == left_behind ? Kind::other : is_json ? Kind::array : Kind::list;
    datum.text =
        origin[node] == wrapper ? "(" : result.keep(is_json ? R"({"$ref": "#/)" + tree + "\"}" : "tree-" + tree);
  }
  if (is_json &&
      std::ranges::any_of(request.passes, [](const std::string& pass) { return pass.starts_with("splice:"); }))
    name_members(result);
  return result;
}

} // namespace

bool is_edit(const std::string& name) { return edits.contains(name); }

std::string edit_document(Run& run, const Document& document) {
  const Request& request = run.request();
  Nodes depth = borrow(document.depth);
  Nodes source = iota<std::int32_t>(depth.size());
  Vector<std::uint8_t> origin = fill(depth.size(), std::uint8_t{kept});
  const auto marked = [&](std::string_view kind) {
    return gather(nodes_of_kind(run, document, kind), source) & (origin == std::uint8_t{kept});
  };
  for (const std::string& pass : request.passes) {
    const std::string name = pass.substr(0, pass.find(':'));
    const Edit edit = edits.at(name)(depth, marked(pass.substr(name.size() + 1)), std::source_location::current());
    depth = edit.depth;
    source = gather(source, edit.source);
    origin = cond(edit.added, std::uint8_t{name == "wrap" ? wrapper : left_behind}, gather(origin, edit.source));
  }
  const auto [depths, sources, origins] = run.compute(depth, marked(request.mark), source, origin);
  const Document result = edited(document, request, depths.to_vector(), sources, origins);
  if (request.output == Output::source && request.has_lines) return write_json_lines(result);
  if (request.output == Output::source) return request.format == Format::json ? write_json(result) : write_sexp(result);
  return run.view(result.depth, [&](std::size_t node) {
    const Datum& datum = result.data[node];
    return Label{kind_names.at(static_cast<std::size_t>(datum.kind)),
                 std::string(is_container(datum.kind) ? "" : datum.text),
                 result.keys.empty() ? std::nullopt : result.keys[node]};
  });
}

} // namespace espalier::tree::command
