#include "pipeline.hpp"

#include "views.hpp"

#include <fmt/format.h>

#include <chrono>
#include <map>

namespace espalier::tree::command {
namespace {

using Marks = Vector<bool>;
constexpr auto as_nodes = cast<std::int32_t>;

const std::map<std::string, Program (*)(const Program&)> scheme_passes{
    {"fold", [](const Program& program) { return fold_constants(program, scheme_language()); }},
    {"prune", [](const Program& program) { return prune_bindings(program, scheme_language()); }},
    {"flatten", flatten_expressions},
    {"lift", [](const Program& program) { return lift_functions(program, scheme_language()); }}};

const std::map<std::string, Edit (*)(const Nodes&, const Marks&, Here)> edits{
    {"remove", remove}, {"splice", splice}, {"wrap", wrap}, {"lift", lift}};

constexpr std::array<std::string_view, role::recursive_block + 1> role_names{
    "other",  "integer", "boolean", "constant",  "variable", "set!", "binder",
    "lambda", "if",      "call",    "operation", "let*",     "let",  "letrec"};

Nodes group_numbers(const Vector<Nodes>& groups) {
  const Nodes members = concat(groups);
  return scatter(members, members, concat(imap(groups, [](const Index& k, const Nodes& group) {
                   return fill(group.size(), as_nodes(k));
                 })));
}

Nodes column_named(const std::string& name, const Nodes& depth, const Marks& marked) {
  if (name == "parent") return parents(depth);
  if (name == "size") return subtree_sizes(depth);
  if (name == "sibling") return sibling_index(depth);
  if (name == "coordinates") return flatten(coordinates(depth));
  if (name == "ancestor") return closest_ancestor(depth, marked);
  return name == "group" ? group_numbers(group_by_ancestor(depth, marked)) : as_nodes(marked);
}

/// What an edit made of a node.
enum Origin : std::uint8_t { kept, wrapper, left_behind };

class Run {
public:
  Run(const Source& source, const Request& request, const Engine& engine, bool explains)
      : source_(source), request_(request), engine_(engine), explains_(explains),
        column_names_(request.output == Output::dot     ? std::vector<std::string>{"parent", "marked"}
                      : request.output == Output::table ? request.columns
                                                        : std::vector<std::string>()) {}

  Outcome finish() {
    document_ = request_.format == Format::json ? read_json(source_) : read_sexp(source_);
    outcome_.text = request_.format == Format::scheme ? compile_scheme() : edit_document();
    outcome_.times.write = lap();
    return std::move(outcome_);
  }

private:
  double lap() {
    const auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(now - std::exchange(lap_start_, now)).count();
  }

  /// Runs the passes and the columns that are asked for as one program. Gives the results as `std::vector`s.
  template <class... X> auto run(const Nodes& depth, const Marks& marked, const X&... more) {
    Nodes columns;
    for (const std::string& name : column_names_)
      columns = concat(columns, materialize(column_named(name, depth, marked)));
    const std::tuple program{columns, depth, more...};
    outcome_.times.read = lap();
    if (explains_) outcome_.plan = engine_.explain(program).text();
    lap();
    const double before = engine_.stats().compile_seconds;
    const auto results = engine_.run(program);
    outcome_.times.compile = engine_.stats().compile_seconds - before;
    outcome_.times.run = lap() - outcome_.times.compile;
    columns_ = std::get<0>(results);
    return std::apply([](const auto& /*columns*/, const auto&... each) { return std::tuple{each.to_vector()...}; },
                      results);
  }

  [[nodiscard]] std::string view(const std::vector<std::int32_t>& depth, const Labels& labels) const {
    std::vector<Column> columns;
    const std::size_t levels = depth.empty() ? 0 : static_cast<std::size_t>(std::ranges::max(depth)) + 1;
    for (const std::int32_t* next = columns_.data(); const std::string& name : column_names_) {
      next += columns.emplace_back(name, std::span(next, depth.size() * (name == "coordinates" ? levels : 1)))
                  .values.size();
    }
    return request_.output == Output::dot ? write_dot(columns[0].values, labels, columns[1].values)
                                          : write_table(depth, labels, request_.format == Format::json, columns);
  }

  std::string compile_scheme() {
    const Expanded expanded = expand_scheme(document_, source_);
    const auto mark = static_cast<std::size_t>(std::ranges::find(role_names, request_.mark) - role_names.begin());
    if (!request_.mark.empty() && mark == role_names.size())
      throw Error(fmt::format("--mark {}: the kinds of a Scheme program are {}", request_.mark,
                              fmt::join(std::span(role_names).subspan(1), ", ")));
    const Syntax syntax{borrow(expanded.code.depth), borrow(expanded.code.role), borrow(expanded.code.value)};
    const Program program = apply_passes(resolve(syntax, scheme_language()), request_.passes);
    Code code;
    std::tie(code.depth, code.role, code.value, code.source, code.names) =
        run(program.depth, program.role == mark, program.role, program.value, program.source, program.names);
    if (request_.output == Output::source) return write_sexp(unparse_scheme(code, expanded, document_));

    const Spellings spellings = spell_variables(code, expanded.symbols);
    const auto text_of = [&](std::uint8_t own, std::int64_t value) -> std::string {
      if (own == role::integer || own == role::boolean)
        return own == role::integer ? std::to_string(value) : value != 0 ? "#t" : "#f";
      if (own == role::constant) return value == unspecified ? "" : constant_text(value);
      if (own == role::operation) return std::string(spelling(expanded.symbols[value]));
      return own >= role::variable && own <= role::binder ? std::string(spellings.of_variable[value]) : "";
    };
    return view(code.depth, [&](std::size_t node) {
      return Label{role_names.at(code.role[node]), text_of(code.role[node], code.value[node])};
    });
  }

  [[nodiscard]] std::string constant_text(std::int64_t first) const {
    Document part;
    append_subtree(part, 0, document_, first);
    std::string text = write_sexp(part);
    text.pop_back();
    return text;
  }

  /// A kind is that of a datum, the symbol that starts a list, or the name of an object's member.
  Marks nodes_of_kind(std::string_view kind) {
    std::vector<std::uint8_t> matches(document_.data.size());
    for (std::size_t node = 0; node < matches.size() && !kind.empty(); ++node) {
      const Datum& datum = document_.data[node];
      const bool has_head =
          datum.kind == Kind::list && node + 1 < matches.size() && document_.depth[node + 1] > document_.depth[node];
      matches[node] = kind == kind_names.at(static_cast<std::size_t>(datum.kind)) ||
                      (has_head && document_.data[node + 1].text == kind) ||
                      (!document_.keys.empty() && document_.keys[node] == kind);
    }
    if (!kind.empty() && std::ranges::count(matches, 1) == 0) outcome_.missing_kinds.emplace(kind);
    return use(std::move(matches)) != 0;
  }

  std::string edit_document() {
    Nodes depth = borrow(document_.depth);
    Nodes source = iota<std::int32_t>(depth.size());
    Vector<std::uint8_t> origin = fill(depth.size(), std::uint8_t{kept});
    const auto marked = [&](std::string_view kind) {
      return gather(nodes_of_kind(kind), source) & (origin == std::uint8_t{kept});
    };
    for (const std::string& pass : request_.passes) {
      const std::string name = pass.substr(0, pass.find(':'));
      const Edit edit = edits.at(name)(depth, marked(pass.substr(name.size() + 1)), Here::current());
      depth = edit.depth;
      source = gather(source, edit.source);
      origin = cond(edit.added, std::uint8_t{name == "wrap" ? wrapper : left_behind}, gather(origin, edit.source));
    }
    auto [depths, sources, origins] = run(depth, marked(request_.mark), source, origin);
    const Document result = edited(std::move(depths), sources, origins);
    if (request_.output == Output::source)
      return request_.format == Format::json ? write_json(result) : write_sexp(result);
    return view(result.depth, [&](std::size_t node) {
      const Datum& datum = result.data[node];
      return Label{kind_names.at(static_cast<std::size_t>(datum.kind)),
                   std::string(is_container(datum.kind) ? "" : datum.text),
                   result.keys.empty() ? std::nullopt : result.keys[node]};
    });
  }

  /// A leaf that was left behind names the tree that its node went to, counting from 0.
  [[nodiscard]] Document edited(std::vector<std::int32_t> depth, const std::vector<std::int32_t>& source,
                                const std::vector<std::uint8_t>& origin) const {
    const bool is_json = request_.format == Format::json;
    Document result{.depth = std::move(depth), .data = {}, .keys = {}};
    std::vector<std::int32_t> trees(document_.data.size(), -1);
    for (std::int32_t node = 0, count = 0; node < result.size(); ++node) {
      if (result.depth[node] == 0 && origin[node] != left_behind) trees[source[node]] = count;
      count += result.depth[node] == 0 ? 1 : 0;
    }
    for (std::size_t node = 0; node < source.size(); ++node) {
      Datum& datum = result.data.emplace_back(document_.data[source[node]]);
      if (is_json) result.keys.push_back(document_.keys[source[node]]);
      if (origin[node] == kept) continue;
      const std::string tree = trees[source[node]] < 0 ? "removed" : std::to_string(trees[source[node]]);
      datum.kind = origin[node] == left_behind ? Kind::other : is_json ? Kind::array : Kind::list;
      datum.text =
          origin[node] == wrapper ? "(" : result.keep(is_json ? R"({"$ref": "#/)" + tree + "\"}" : "tree-" + tree);
    }
    if (is_json &&
        std::ranges::any_of(request_.passes, [](const std::string& pass) { return pass.starts_with("splice:"); }))
      name_members(result);
    return result;
  }

  const Source& source_;
  const Request& request_;
  const Engine& engine_;
  bool explains_;
  std::vector<std::string> column_names_;
  std::chrono::steady_clock::time_point lap_start_ = std::chrono::steady_clock::now();
  Document document_;
  Tensor<std::int32_t, 1> columns_; ///< One after the other.
  Outcome outcome_;
};

} // namespace

bool is_scheme_pass(const std::string& name) {
  const std::size_t colon = name.find(':');
  if (colon == std::string::npos ? !scheme_passes.contains(name)
                                 : !edits.contains(name.substr(0, colon)) || colon + 1 == name.size()) {
    throw Error("there is no pass \"" + name +
                "\"; Scheme has fold, prune, flatten and lift, and any file has remove:KIND, "
                "splice:KIND, wrap:KIND and lift:KIND");
  }
  return colon == std::string::npos;
}

Program apply_passes(Program program, const std::vector<std::string>& passes) {
  for (const std::string& pass : passes) program = scheme_passes.at(pass)(program);
  return program;
}

Outcome transform(const Source& source, const Request& request, const Engine& engine, bool explains) {
  return Run(source, request, engine, explains).finish();
}

} // namespace espalier::tree::command
