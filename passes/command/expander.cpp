#include "expander.hpp"

#include <espalier/tree_passes.hpp>
#include <fmt/format.h>

#include <ranges>
#include <utility>

namespace espalier::tree::command {
namespace {

/// The canonical spelling of a symbol. Bars only quote, so `|a|` is `a`.
std::string canonical(std::string_view symbol) {
  std::string bare(symbol);
  if (std::erase(bare, '|') == 0) return bare;
  const bool is_plain = !bare.empty() && bare != "." && !is_number(bare) &&
                        bare.find_first_of(" \t\r\n()[]{}\";'`,#") == std::string::npos;
  return is_plain ? bare : '|' + bare + '|';
}

} // namespace

Expander::Expander(const Document& document, const Source& source)
    : document_(document), source_(source), end_(subtree_ends(document.depth)), temporary_(hidden_name("t")) {
  reserve_large(name_of_form_, end_.size());
  name_of_form_.resize(end_.size(), -1);
  reserve_large(result_.code.depth, 2 * end_.size());
  reserve_large(result_.code.role, 2 * end_.size());
  reserve_large(result_.code.value, 2 * end_.size());
  result_.data.texts = document.texts;
}

Expanded Expander::run() {
  for (Form form = 0; form < document_.size(); form = end_[form]) {
    result_.form_starts.push_back(static_cast<std::int32_t>(result_.code.depth.size()));
    top_level(form, 0);
    finish();
  }
  if (!unsupported_.empty()) throw FormatError(list_of_unsupported());
  return std::move(result_);
}

void Expander::finish() {
  while (!steps_.empty() || !waiting_.empty()) {
    waiting_.insert(waiting_.end(), steps_.rbegin(), steps_.rend());
    steps_.clear();
    const auto [kind, role, depth, subject, value, work] = waiting_.back();
    waiting_.pop_back();
    switch (kind) {
    case Step::Kind::write: write(depth, role, value); break;
    case Step::Kind::bind: names_[subject].meanings.push_back(static_cast<std::int32_t>(value)); break;
    case Step::Kind::unbind: names_[subject].meanings.pop_back(); break;
    case Step::Kind::body: body(subject, static_cast<Form>(value), depth); break;
    case Step::Kind::call: (this->*work)(subject, depth); break;
    }
  }
}

void Expander::fail(Form form, std::string_view problem) const {
  throw FormatError(fmt::format("{}{}{}: {}", list_of_unsupported(), unsupported_.empty() ? "" : "\n",
                                source_.place(datum(form).offset), problem));
}

void Expander::note_unsupported(std::string_view name, Form form) {
  Unsupported& uses = unsupported_.try_emplace(name, Unsupported{.first = form, .count = 0}).first->second;
  uses = {.first = std::min(uses.first, form), .count = uses.count + 1};
}

std::string Expander::list_of_unsupported() const {
  std::map<Form, std::string> lines;
  for (const auto& [name, uses] : unsupported_) {
    lines[uses.first] = fmt::format("{}: the form {} is not supported{}", source_.place(datum(uses.first).offset),
                                    name == "define-record-type" ? "define-record-type of R6RS" : name,
                                    uses.count > 1 ? fmt::format(" ({} uses)", uses.count) : "");
  }
  return fmt::format("{}", fmt::join(std::views::values(lines), "\n"));
}

Expander::Forms Expander::children(Form form) const {
  Forms found;
  found.reserve(8);
  for (Form child = form + 1; child < end_[form]; child = end_[child]) found.push_back(child);
  return found;
}

Expander::Forms Expander::parts(Form form, std::size_t least, std::size_t most, std::string_view shape) const {
  Forms found = children(form);
  if (datum(form).kind != Kind::list || found.size() < least || found.size() > most ||
      (!found.empty() && datum(found.back()).is_tail))
    fail(form, fmt::format("this must have the form {}", shape));
  return found;
}

std::int32_t Expander::name_of(Form form) {
  if (name_of_form_[form] >= 0) return name_of_form_[form];
  if (datum(form).kind != Kind::symbol) fail(form, "a name must come here");
  if (datum(form).text.find('\\') != std::string_view::npos) fail(form, "a backslash in a name is not supported");
  const std::string_view text = datum(form).text;
  const std::int32_t name =
      text.find('|') == std::string_view::npos ? result_.symbols.intern(text) : result_.symbols.intern(canonical(text));
  names_.resize(static_cast<std::size_t>(result_.symbols.size()));
  return name_of_form_[form] = name;
}

std::string_view Expander::keyword(Form form) {
  if (datum(form).kind != Kind::symbol) return {};
  const std::int32_t name = name_of(form);
  Name& known = names_[name];
  if (!known.is_keyword) known.is_keyword = is_keyword(result_.symbols[name], result_.dialect);
  return known.meanings.empty() && *known.is_keyword ? result_.symbols[name] : std::string_view();
}

std::string_view Expander::head(Form form) {
  return datum(form).kind == Kind::list && end_[form] > form + 1 ? keyword(form + 1) : "";
}

std::int32_t Expander::variable(Form form) {
  if (!keyword(form).empty()) fail(form, fmt::format("{} is syntax, not a variable", datum(form).text));
  const std::int32_t name = name_of(form);
  const std::int32_t meaning = names_[name].meanings.empty() ? name : names_[name].meanings.back();
  if (meaning == record_type) fail(form, fmt::format("{} is a record type, not a variable", datum(form).text));
  return meaning;
}

std::int32_t Expander::helper(const std::string& name) {
  const std::optional<std::int32_t> known = result_.symbols.find(name);
  const bool is_operator = known && std::ranges::count(scheme_language().operators, *known, &Operator::name) > 0;
  return is_operator ? *known : result_.symbols.intern(name + '\0');
}

std::int32_t Expander::hidden_name(std::string_view spelled) {
  return result_.symbols.intern(std::string(spelled) + '\0' + std::to_string(result_.symbols.size()));
}

void Expander::require_distinct(const Forms& names) {
  ++lists_of_names_;
  for (const Form name : names) {
    const std::int32_t symbol = name_of(name);
    if (std::exchange(names_[symbol].last_list, lists_of_names_) == lists_of_names_)
      fail(name, fmt::format("{} is bound twice", datum(name).text));
  }
}

void Expander::write(Depth depth, std::uint8_t role, std::int64_t value) {
  result_.code.depth.push_back(depth);
  result_.code.role.push_back(role);
  result_.code.value.push_back(value);
}

std::int32_t Expander::kept(Form form, bool adds_quote) {
  Document& data = result_.data;
  const std::int32_t first = data.size();
  if (adds_quote) {
    data.add(0, {.text = "'", .kind = Kind::list});
    data.add(1, {.text = "quote"});
  }
  const std::size_t root = data.data.size();
  append_subtree(data, adds_quote ? 1 : 0, document_, form);
  data.data[root].is_tail = false;
  return first;
}

/// Writes a literal. `quoted` is its datum, and `form` is either that datum or the quotation around it.
void Expander::atom(Form form, Form quoted, Depth depth, bool adds_quote) {
  const std::string_view text = datum(quoted).text;
  if (datum(quoted).kind == Kind::boolean) {
    write(depth, role::boolean, text[1] == 't' || text[1] == 'T' ? 1 : 0);
  } else if (const std::optional<std::int64_t> number = integer_of(datum(quoted))) {
    write(depth, role::integer, *number);
  } else {
    write(depth, role::constant, kept(form, adds_quote));
  }
}

Expander::Step& Expander::then(Step::Kind kind, Depth depth, std::int32_t subject, std::int64_t value) {
  Step& step = steps_.emplace_back();
  step.kind = kind;
  step.depth = depth;
  step.subject = subject;
  step.value = value;
  return step;
}

void Expander::then_write(Depth depth, std::uint8_t role, std::int64_t value) {
  if (steps_.empty()) return write(depth, role, value);
  Step& step = then(Step::Kind::write, depth, 0, value);
  step.role = role;
}

void Expander::then_call(void (Expander::*work)(Form, Depth), Form form, Depth depth) {
  then(Step::Kind::call, depth, form).work = work;
}

void Expander::then_body(Form form, Form first, Depth depth) { then(Step::Kind::body, depth, form, first); }

void Expander::then_expand(Form form, Depth depth) {
  if (steps_.empty() && datum(form).kind != Kind::list) return expression(form, depth);
  then_call(&Expander::expression, form, depth);
}

void Expander::then_expand(std::span<const Form> forms, Depth depth) {
  for (const Form form : forms) then_expand(form, depth);
}

void Expander::then_sequence(std::span<const Form> forms, Depth depth) {
  if (forms.size() > 1) then_write(depth++, role::block);
  then_expand(forms, depth);
}

void Expander::then_bind(std::int32_t name, std::int32_t meaning) { then(Step::Kind::bind, 0, name, meaning); }

void Expander::then_bind(const Forms& names) {
  for (const Form name : names) then_bind(name_of(name), name_of(name));
}

void Expander::then_unbind(const Forms& names) {
  for (const Form form : names) then(Step::Kind::unbind, 0, name_of(form));
}

Expanded expand_scheme(const Document& document, const Source& source) {
  check_scheme_data(document, source);
  return Expander(document, source).run();
}

} // namespace espalier::tree::command
