// Expands Scheme's forms into nodes with roles. It does not recurse: each form puts its remaining work on a list.
#pragma once

#include "scheme.hpp"

#include <map>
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
  static constexpr std::size_t any = SIZE_MAX;
  /// What the name of a record type means in a body. It is not a value in every system.
  static constexpr std::int32_t record_type = -1;

  /// What a name is here.
  struct Name {
    std::vector<std::int32_t> meanings; ///< The stack of its bindings, the innermost last.
    std::optional<bool> is_keyword;
    std::int64_t last_list = 0; ///< The last that `require_distinct` found it in.
  };
  /// A piece of work that waits.
  struct Step {
    enum class Kind : std::uint8_t { write, bind, unbind, body, call };
    Kind kind = Kind::write;
    std::uint8_t role = 0;
    Depth depth = 0;
    std::int32_t subject = 0; ///< A form, or the name that is bound.
    std::int64_t value = 0;
    void (Expander::*work)(Form, Depth) = nullptr;
  };
  struct Unsupported {
    Form first;
    int count;
  };
  /// What a node of a quasiquotation is.
  enum class Template : std::uint8_t { constant, has_holes, hole, spliced_hole };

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
  /// The name of an operation that calls the system's function, whatever the program means by that name.
  std::int32_t helper(const std::string& name);
  void require_distinct(const Forms& names);
  void note_unsupported(std::string_view name, Form form);
  [[nodiscard]] std::string list_of_unsupported() const;
  void write(Depth depth, std::uint8_t role, std::int64_t value = 0);
  /// Copies a form to the data of the result, and gives its node there.
  std::int32_t kept(Form form, bool adds_quote = false);
  void atom(Form form, Form quoted, Depth depth, bool adds_quote = false);
  void finish();

  // These schedule work. It runs in order, after the current form has been handled, and before any work that was
  // already waiting. Writing a node or an atom is done at once if no other work of the form is before it.
  Step& then(Step::Kind kind, Depth depth, std::int32_t subject, std::int64_t value = 0);
  void then_body(Form form, Form first, Depth depth);
  void then_call(void (Expander::*work)(Form, Depth), Form form, Depth depth);
  void then_write(Depth depth, std::uint8_t role, std::int64_t value = 0);
  void then_expand(Form form, Depth depth);
  void then_expand(std::span<const Form> forms, Depth depth);
  void then_sequence(std::span<const Form> forms, Depth depth);
  void then_bind(std::int32_t name, std::int32_t meaning);
  void then_bind(const Forms& names);
  void then_unbind(const Forms& names);

  // forms.cpp
  void top_level(Form form, Depth depth);
  void expression(Form form, Depth depth);
  bool special_form(std::string_view name, Form form, Depth depth);
  Form defined_name(Form form);
  void definition(Form form, Depth depth);
  void function(const Forms& parameters, bool has_rest, Form form, Form first, Depth depth);
  void body(Form form, Form first, Depth depth);
  /// The names in a list of parameters, and whether the last takes the remaining arguments.
  [[nodiscard]] std::pair<Forms, bool> parameters_in(Form form) const;
  Forms bound_names(Form bindings);
  void let(std::string_view kind, Form form, Depth depth);
  void named_let(Form form, Depth depth);
  void conditional(std::string_view kind, Form form, Depth depth);
  void logical(bool is_or, Form form, Depth depth);
  void cond(Form form, Depth depth);
  Depth test_and_keep(Form test, Depth depth);

  // derived_forms.cpp
  void do_loop(Form form, Depth depth);
  void case_of(Form form, Depth depth);
  void let_values(bool is_sequential, Form form, Depth depth);

  // quasiquote.cpp
  void quasiquote(Form form, Depth depth);
  void find_holes(Form form);
  void fill_template(Form form, Depth depth);
  void fill_list(Forms members, Depth depth);

  // declarations.cpp
  void import_libraries(Form form);
  /// Whether a form declares a record type as R7RS does.
  bool is_record_type(Form form);
  /// The functions that a record type defines.
  Forms record_functions(Form form);
  std::int32_t name_within_record(Form name);
  void declare_record(Form form, Depth depth);
  void local_record(Form form, Depth depth);

  const Document& document_;
  const Source& source_;
  std::vector<std::int32_t> end_;
  Expanded result_;
  std::vector<Name> names_;
  std::map<std::string_view, Unsupported> unsupported_;
  std::vector<Template> templates_; ///< By form, once there is a quasiquotation.
  bool takes_imports_ = true;
  std::int64_t lists_of_names_ = 0;
  std::vector<Step> steps_, waiting_;
  std::vector<std::int32_t> name_of_form_; ///< -1 until it is first needed.
  std::int32_t temporary_;
};

} // namespace espalier::tree::command
