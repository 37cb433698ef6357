#include "scheme_layout.hpp"

#include <espalier/tree_roles.hpp>

namespace espalier::tree::command {
namespace {

/// The data are turned into text in batches that stay in the cache.
constexpr std::int32_t most_pending_data = 2048;
constexpr std::int32_t fewest_nodes_for_thread = 1 << 14;

class Unparser {
public:
  Unparser(const Compiled& program, const Expanded& expanded, const Layout& layout)
      : program_(program), expanded_(expanded), layout_(layout), end_(program.end) {}

  /// Writes the roots from `node` up to `stop`. The first part has room for the others too.
  std::string run(std::int32_t node, std::int32_t stop) {
    reserve_large(text_, 16 * static_cast<std::size_t>((node == 0 ? program_.size() : stop) - node));
    if (node == 0) {
      for (; node < stop && is(node, role::other) && end_[node] == node + 1; ++node)
        append_subtree(document_, 0, expanded_.data, program_.value[node]);
      copy(layout_.helpers.definitions());
    }
    for (std::int32_t form = -1; node < stop; ++node) {
      open_.resize(static_cast<std::size_t>(program_.depth[node]));
      if (is(node, role::assignment) && !open_.empty() && is(open_.back().node, role::other)) {
        node = end_[node] - 1;
        continue;
      }
      if (!open_.empty()) {
        write(node, open_.back());
        continue;
      }
      const std::int32_t own_form = form_of(program_, expanded_, node);
      const bool is_joined = layout_.joined_forms.contains(own_form);
      const bool starts_form = std::exchange(form, own_form) != own_form;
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

  [[nodiscard]] bool is(std::int32_t node, std::uint8_t wanted) const { return program_.is(node, wanted); }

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
    return layout_.spellings.of_variable[program_.value[node]];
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
    case role::operation: start(depth, layout_.helpers.name_at(node)); break;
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

  [[nodiscard]] std::string_view keyword_for(std::int32_t block) const {
    if (!is(block, role::recursive_block)) return is(block, role::block) ? "let*" : "let";
    if (program_.value[block] == from_letrec && !layout_.ordered_blocks.contains(block)) return "letrec";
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
  const Layout& layout_;
  const std::vector<std::int32_t>& end_;
  std::vector<Open> open_;
  Document document_;
  std::string text_;
};

/// The first root after `node` that starts a top-level form, and is no declaration.
std::int32_t next_form(const Compiled& program, const Expanded& expanded, std::int32_t node) {
  while (program.depth[node] > 0) --node;
  for (bool starts = false; !starts;) {
    const std::int32_t before = std::exchange(node, program.end[node]);
    starts = node == program.size() ||
             (!program.is(node, role::other) && form_of(program, expanded, node) != form_of(program, expanded, before));
  }
  return node;
}

} // namespace

std::string unparse_scheme(const Compiled& program, const Expanded& expanded, int threads) {
  const std::int32_t parts = std::clamp(program.size() / fewest_nodes_for_thread, 1, threads);
  const Layout layout = layout_of(program, expanded, parts > 1 ? std::launch::async : std::launch::deferred);
  const auto text_of = [&](std::int32_t begin, std::int32_t end) {
    return Unparser(program, expanded, layout).run(begin, end);
  };
  std::deque<std::future<std::string>> later;
  std::int32_t end = program.size();
  for (std::int32_t part = parts - 1; part > 0; --part) {
    const std::int32_t begin = next_form(program, expanded, program.size() / parts * part);
    later.push_front(std::async(std::launch::async, text_of, begin, std::exchange(end, begin)));
  }
  std::string text = text_of(0, end);
  for (std::future<std::string>& part : later) text += part.get();
  return text;
}

} // namespace espalier::tree::command
