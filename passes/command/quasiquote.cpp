// A quasiquotation is a template with holes. Its parts without a hole stay constants, and the others are built by
// `list`, `cons` and `append`.
#include "expander.hpp"

#include <espalier/tree_roles.hpp>

#include <ranges>

namespace espalier::tree::command {

void Expander::quasiquote(Form form, Depth depth) {
  const Form whole = parts(form, 2, 2, "(quasiquote template)")[1];
  templates_.resize(end_.size());
  find_holes(whole);
  fill_template(whole, depth);
}

// Each inner quasiquotation protects one level of commas.
void Expander::find_holes(Form form) {
  std::vector<std::pair<Form, int>> path; // The lists around a node, and how many commas are protected in each.
  for (Form node = form; node < end_[form];) {
    while (!path.empty() && end_[path.back().first] <= node) path.pop_back();
    const int level = path.empty() ? 0 : path.back().second;
    const std::string_view word = keyword(node);
    if ((word == "unquote" || word == "quasiquote") && !path.empty() && node > path.back().first + 1 &&
        datum(path.back().first).kind == Kind::list && node + 1 < end_[path.back().first] &&
        end_[node + 1] == end_[path.back().first] && !datum(node + 1).is_tail)
      fail(node, "write this end of a list with a dot, as in (a . ,b)");
    const std::string_view mark = head(node);
    const bool is_comma = mark == "unquote" || mark == "unquote-splicing";
    if (!is_comma || level > 0) {
      path.emplace_back(node++, level + (mark == "quasiquote" ? 1 : 0) - (is_comma ? 1 : 0));
      continue;
    }
    static_cast<void>(parts(node, 2, 2, mark == "unquote" ? ",expression" : ",@expression"));
    templates_[node] = mark == "unquote" ? Template::hole : Template::spliced_hole;
    for (const Form list : std::views::keys(path) | std::views::reverse) {
      if (std::exchange(templates_[list], Template::has_holes) == Template::has_holes) break;
    }
    node = end_[node];
  }
}

void Expander::fill_template(Form form, Depth depth) {
  switch (templates_[form]) {
  case Template::constant: return atom(form, form, depth, /*adds_quote=*/true);
  case Template::hole: return then_expand(form + 2, depth);
  case Template::spliced_hole: fail(form, "a ,@ can only be a member of a list or a vector");
  case Template::has_holes:
    if (datum(form).kind == Kind::vector) write(depth++, role::operation, helper("list->vector"));
    return fill_list(children(form), depth);
  }
}

void Expander::fill_list(Forms members, Depth depth) {
  const auto then_fill = [&](Form member, Depth at) { then_call(&Expander::fill_template, member, at); };
  const auto is_spliced = [&](Form member) { return templates_[member] == Template::spliced_hole; };
  const Form last = members.back();
  const bool has_tail = datum(last).is_tail || is_spliced(last);
  if (has_tail) members.pop_back();
  // The members after the last splice make one list, unless a tail follows them.
  const auto plain =
      has_tail ? members.end() : std::ranges::find_if(members.rbegin(), members.rend(), is_spliced).base();
  for (const Form member : std::ranges::subrange(members.begin(), plain)) {
    then_write(depth++, role::operation, helper(is_spliced(member) ? "append" : "cons"));
    is_spliced(member) ? then_expand(member + 2, depth) : then_fill(member, depth);
  }
  if (has_tail) return datum(last).is_tail ? then_fill(last, depth) : then_expand(last + 2, depth);
  then_write(depth, role::operation, helper("list"));
  for (const Form member : std::ranges::subrange(plain, members.end())) then_fill(member, depth + 1);
}

} // namespace espalier::tree::command
