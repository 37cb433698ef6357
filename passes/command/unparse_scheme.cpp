#include "scheme_helpers.hpp"

#include <espalier/tree_roles.hpp>

#include <set>

namespace espalier::tree::command {
namespace {

/// The data are turned into text in batches that stay in the cache.
constexpr std::int32_t most_pending_data = 2048;

class Unparser {
public:
  Unparser(const Compiled& program, const Expanded& expanded)
      : program_(program), expanded_(expanded), end_(program.end),
        spellings_(spell_variables(program, expanded.symbols)) {
    reserve_large(text_, 16 * program.depth.size());
  }

  std::string run() {
    std::int32_t node = 0;
    for (; is(node, role::other) && end_[node] == node + 1; ++node)
      append_subtree(document_, 0, expanded_.data, program_.value[node]);
    copy(helpers_.definitions());
    const std::set<std::int32_t> joined = joined_forms();
    for (std::int32_t form = -1; node < size(); ++node) {
      open_.resize(static_cast<std::size_t>(program_.depth[node]));
      if (is(node, role::assignment) && !open_.empty() && is(open_.back().node, role::other)) {
        node = end_[node] - 1;
        continue;
      }
      if (!open_.empty()) {
        write(node, open_.back());
        continue;
      }
      const bool is_joined = joined.contains(form_of(node));
      const bool starts_form = std::exchange(form, form_of(node)) != form;
      if (starts_form && document_.size() > most_pending_data) flush();
      if (starts_form && is_joined) start(0, "begin");
      write(node, {.node = -1, .binders = is_joined ? 1 : 0, .body = is_joined ? 1 : 0, .defines = true});
    }
    flush();
    return std::move(text_);
  }

private:
  /// A node whose children are being written, and the depths that they get.
  struct Open {
    std::int32_t node = 0, binders = 0, body = 0;
    /// Its binders are written with `define`. For a binder, it means that this is the definition of a function.
    bool defines = false;
  };

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(program_.depth.size()); }
  [[nodiscard]] bool is(std::int32_t node, std::uint8_t wanted) const {
    return node >= 0 && node < size() && program_.role[node] == wanted;
  }
  [[nodiscard]] std::int32_t form_of(std::int32_t node) const {
    return static_cast<std::int32_t>(std::ranges::upper_bound(expanded_.form_starts, program_.source[node]) -
                                     expanded_.form_starts.begin());
  }

  /// Finds the top-level forms that must be written as one `begin`. A name refers to the system's own binding until the
  /// top-level form that defines it. So if the roots of one form use a name before its definition, they must remain one
  /// form.
  [[nodiscard]] std::set<std::int32_t> joined_forms() const {
    std::vector<std::int32_t> definition(program_.names.size(), -1);
    for (std::int32_t root = 0; root < size(); root = end_[root]) {
      const std::int64_t name = program_.value[root];
      if (is(root, role::binder) && program_.names[name] == name && definition[name] < 0) definition[name] = root;
    }
    std::set<std::int32_t> joined;
    for (std::int32_t node = 0; node < size(); ++node) {
      const std::int32_t root =
          is(node, role::variable) || is(node, role::assignment) ? definition[program_.value[node]] : -1;
      if (root > node && form_of(root) == form_of(node)) joined.insert(form_of(node));
    }
    return joined;
  }

  void flush() {
    append_sexp(text_, document_);
    document_.depth.clear();
    document_.data.clear();
    document_.texts->clear();
  }

  void copy(const std::string& text) {
    const Source source("", text);
    const Document parsed = read_sexp(source);
    for (std::size_t node = 0; Datum datum : parsed.data) {
      datum.text = document_.keep(std::string(datum.text));
      document_.add(parsed.depth[node++], datum);
    }
  }

  void word(std::int32_t depth, std::string_view text, bool is_tail = false) {
    document_.add(depth, {.text = text, .is_tail = is_tail});
  }
  void list(std::int32_t depth) { document_.add(depth, {.text = "(", .kind = Kind::list}); }
  void start(std::int32_t depth, std::string_view head) {
    list(depth);
    word(depth + 1, head);
  }

  [[nodiscard]] std::string_view name_at(std::int32_t node) const {
    return spellings_.of_variable[program_.value[node]];
  }

  void write(std::int32_t node, Open parent) {
    const std::int32_t depth = parent.body;
    const std::int64_t value = program_.value[node];
    Open& own = open_.emplace_back(Open{.node = node, .binders = depth + 2, .body = depth + 1});
    switch (program_.role[node]) {
    case role::integer:
      document_.add(depth, {.text = document_.keep(std::to_string(value)), .kind = Kind::number});
      break;
    case role::boolean: document_.add(depth, {.text = value != 0 ? "#t" : "#f", .kind = Kind::boolean}); break;
    case role::constant: constant(node, parent); break;
    case role::variable: word(depth, name_at(node)); break;
    case role::assignment:
      start(depth, "set!");
      word(depth + 1, name_at(node));
      break;
    case role::binder: binder(own, parent); break;
    case role::function: function(own, parent); break;
    case role::condition: start(depth, "if"); break;
    case role::call: list(depth); break;
    case role::operation: start(depth, helpers_.name_at(node)); break;
    case role::other: record(node, depth); break;
    default: block(own, parent);
    }
  }

  void record(std::int32_t node, std::int32_t depth) {
    if (program_.depth[node] > 0) {
      start(depth++, "let");
      list(depth);
    }
    append_subtree(document_, depth, expanded_.data, program_.value[node]);
  }

  void constant(std::int32_t node, const Open& parent) {
    if (const std::int64_t first = program_.value[node]; first != unspecified) {
      append_subtree(document_, parent.body, expanded_.data, first);
    } else if (!is(parent.node, role::condition) || end_[node] != end_[parent.node]) {
      start(parent.body, "if");
      word(parent.body + 1, "#f");
      word(parent.body + 1, "#f");
    }
  }

  void binder(Open& own, const Open& parent) {
    const std::int32_t depth = parent.binders;
    own.body = depth + 1;
    if (is(parent.node, role::function)) {
      word(depth, name_at(own.node),
           program_.value[parent.node] == has_rest_parameter && !is(own.node + 1, role::binder) && depth > parent.body);
    } else if (parent.defines) {
      own.defines = is(own.node + 1, role::function);
      start(depth, "define");
      if (own.defines) list(depth + 1);
      word(depth + (own.defines ? 2 : 1), name_at(own.node));
    } else {
      start(depth, name_at(own.node));
    }
  }

  void function(Open& own, const Open& parent) {
    if (is(parent.node, role::binder) && parent.defines) {
      own.binders = parent.body + 1;
      own.body = parent.body;
      return;
    }
    start(parent.body, "lambda");
    if (program_.value[own.node] == has_rest_parameter && !is(own.node + 2, role::binder)) {
      own.binders = own.body;
    } else {
      list(own.body);
    }
  }

  [[nodiscard]] bool is_whole_body(std::int32_t node, const Open& parent) const {
    if (!is(parent.node, role::function) || end_[node] != end_[parent.node]) return false;
    return node - 1 == parent.node || (is(node - 1, role::binder) && program_.depth[node - 1] == program_.depth[node]);
  }

  /// The recursive blocks in which an initial value reads one of the block's own variables, so that their order
  /// matters.
  [[nodiscard]] std::set<std::int32_t> ordered_blocks() const {
    std::set<std::int32_t> ordered;
    std::vector<std::int32_t> path;
    std::vector<std::int32_t> function; // The innermost function at each depth.
    std::vector<std::int32_t> block_of(program_.names.size(), -1);
    for (std::int32_t node = 0; node < size(); ++node) {
      const auto depth = static_cast<std::size_t>(program_.depth[node]);
      path.resize(depth);
      function.resize(depth);
      path.push_back(node);
      function.push_back(is(node, role::function) ? node : depth > 0 ? function.back() : -1);
      for (std::int32_t child = node + 1; is(node, role::recursive_block) && child < end_[node]; child = end_[child]) {
        if (is(child, role::binder)) block_of[program_.value[child]] = node;
      }
      const std::int32_t block = is(node, role::variable) ? block_of[program_.value[node]] : -1;
      if (block > function.back() && is(path[program_.depth[block] + 1], role::binder)) ordered.insert(block);
    }
    return ordered;
  }

  [[nodiscard]] std::string_view keyword_for(std::int32_t block) const {
    if (!is(block, role::recursive_block)) return is(block, role::block) ? "let*" : "let";
    if (program_.value[block] == from_letrec && !ordered_.contains(block)) return "letrec";
    std::int32_t child = block + 1;
    while (is(child, role::binder) && is(child + 1, role::function)) child = end_[child];
    return is(child, role::binder) ? "letrec*" : "letrec";
  }

  void block(Open& own, const Open& parent) {
    const std::int32_t node = own.node;
    const bool has_binders = is(node + 1, role::binder);
    const bool has_one_child = end_[node + 1] == end_[node];
    own.defines = has_binders && program_.value[node] == from_definitions && is_whole_body(node, parent);
    if (own.defines || has_one_child || (!has_binders && is(parent.node, role::function))) {
      own.binders = own.body = parent.body;
    } else if (has_binders) {
      start(parent.body, keyword_for(node));
      list(own.body);
    } else {
      start(parent.body, "begin");
    }
  }

  const Compiled& program_;
  const Expanded& expanded_;
  const std::vector<std::int32_t>& end_;
  Spellings spellings_;
  std::set<std::int32_t> ordered_ = ordered_blocks();
  Helpers helpers_{program_, expanded_, spellings_};
  std::vector<Open> open_;
  Document document_;
  std::string text_;
};

} // namespace

std::string unparse_scheme(const Compiled& program, const Expanded& expanded) {
  return Unparser(program, expanded).run();
}

} // namespace espalier::tree::command
