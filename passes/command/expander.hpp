// Expands Scheme's forms into nodes with roles. It does not recurse: each form puts its remaining work on a list.
#pragma once

#include "scheme.hpp"

#include <span>

namespace espalier::tree::command {

class Expander {
public:
  Expander(const Document& document, const Source& source);
  Expanded run();

private:
  /// Nodes of the document.
  using Form = std::int32_t;
  using Forms = std::vector<Form>;
  using Depth = std::int32_t;

  // expander.cpp: names, atoms and the list of work.
  [[noreturn]] void fail(Form form, std::string_view problem) const;
  [[nodiscard]] const Datum& datum(Form form) const { return document_.data[form]; }
  [[nodiscard]] Forms children(Form form) const;
  /// The members of a proper list, which must number from `least` to `most`. The error message shows `shape` as the
  /// expected form.
  [[nodiscard]] Forms parts(Form form, std::size_t least, std::size_t most, std::string_view shape) const;
  std::int32_t name_of(Form form);
  /// The text of a symbol that is a syntactic keyword at this point. It is empty for any other form.
  std::string_view keyword(Form form);
  std::string_view head(Form form);
  std::int32_t variable(Form form);
  std::int32_t hidden_name(std::string_view spelled);
  void require_distinct(const Forms& names);
  void write(Depth depth, std::uint8_t role, std::int64_t value = 0);
  void atom(Form form, Form quoted, Depth depth);
  void finish();

  // These schedule work. It runs in order, after the current form has been handled, and before any work that was
  // already waiting.
  void then(std::function<void()> work) { steps_.push_back(std::move(work)); }
  void then_write(Depth depth, std::uint8_t role, std::int64_t value = 0);
  void then_expand(Form form, Depth depth);
  void then_expand(std::span<const Form> forms, Depth depth);
  void then_sequence(std::span<const Form> forms, Depth depth);
  void then_bind(std::int32_t name, std::int32_t meaning);
  void then_bind(const Forms& names);
  void then_unbind(const Forms& names);

  // forms.cpp
  void top_level(Form form);
  void expression(Form form, Depth depth);
  bool special_form(std::string_view name, Form form, Depth depth);
  Form defined_name(Form form);
  void definition(Form form, Depth depth);
  void function(const Forms& parameters, bool has_rest, Form form, Form first, Depth depth);
  void body(Form form, Form first, Depth depth);
  Forms bound_names(Form bindings);
  void let(std::string_view kind, Form form, Depth depth);
  void named_let(Form form, Depth depth);
  void conditional(std::string_view kind, Form form, Depth depth);
  void logical(bool is_or, Form form, Depth depth);
  void cond(Form form, Depth depth);
  Depth test_and_keep(Form test, Depth depth);

  const Document& document_;
  const Source& source_;
  std::vector<std::int32_t> end_;
  Expanded result_;
  std::vector<std::vector<std::int32_t>> meanings_; ///< For each name, the stack of its bindings, the innermost last.
  std::vector<std::function<void()>> steps_, waiting_;
  std::int32_t temporary_;
};

} // namespace espalier::tree::command
