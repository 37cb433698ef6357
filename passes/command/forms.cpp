// What each of Scheme's basic forms becomes.
#include "expander.hpp"

#include <espalier/tree_roles.hpp>
#include <fmt/format.h>

namespace espalier::tree::command {

void Expander::top_level(Form form, Depth depth) {
  takes_imports_ = takes_imports_ && head(form) == "import";
  if (takes_imports_) {
    import_libraries(form);
  } else if (is_record_type(form)) {
    then_bind(record_functions(form));
    declare_record(form, depth);
  } else if (head(form) == "begin") {
    const Forms all = parts(form, 1, any, "(begin form ...)");
    for (const Form each : std::span(all).subspan(1)) then_call(&Expander::top_level, each, depth);
  } else if (head(form) == "define") {
    then_bind({defined_name(form)});
    definition(form, depth);
  } else {
    expression(form, depth);
  }
}

void Expander::expression(Form form, Depth depth) {
  if (datum(form).kind == Kind::symbol) {
    write(depth, role::variable, variable(form));
  } else if (datum(form).kind != Kind::list) {
    atom(form, form, depth);
  } else if (const std::string_view name = head(form); name.empty()) {
    write(depth, role::call);
    then_expand(parts(form, 1, any, "(function argument ...); for the empty list, write '()"), depth + 1);
  } else if (name == "define" || is_record_type(form)) {
    fail(form, "a definition can only be at the top level, or at the start of a body");
  } else if (name == "import") {
    fail(form, "an import must come before all other forms");
  } else if (name == "unquote" || name == "unquote-splicing") {
    fail(form, "a comma can only be inside a quasiquotation");
  } else if (!special_form(name, form, depth)) {
    note_unsupported(name, form);
  }
}

bool Expander::special_form(std::string_view name, Form form, Depth depth) {
  if (name == "quote") {
    atom(form, parts(form, 2, 2, "(quote datum)")[1], depth);
  } else if (name == "set!") {
    const Forms all = parts(form, 3, 3, "(set! name expression)");
    write(depth, role::assignment, variable(all[1]));
    then_expand(all[2], depth + 1);
  } else if (name == "lambda") {
    const Forms all = parts(form, 3, any, "(lambda parameters expression ...)");
    const auto [parameters, has_rest] = parameters_in(all[1]);
    function(parameters, has_rest, form, all[2], depth);
  } else if (name == "begin") {
    const Forms all = parts(form, 2, any, "(begin expression ...)");
    then_sequence(std::span(all).subspan(1), depth);
  } else if (name == "let" || name == "let*" || name == "letrec" || name == "letrec*") {
    let(name, form, depth);
  } else if (name == "if" || name == "when" || name == "unless") {
    conditional(name, form, depth);
  } else if (name == "and" || name == "or") {
    logical(name == "or", form, depth);
  } else if (name == "cond") {
    cond(form, depth);
  } else if (name == "case") {
    case_of(form, depth);
  } else if (name == "do") {
    do_loop(form, depth);
  } else if (name == "let-values" || name == "let*-values") {
    let_values(name == "let*-values", form, depth);
  } else if (name == "quasiquote") {
    quasiquote(form, depth);
  } else {
    return false;
  }
  return true;
}

Expander::Form Expander::defined_name(Form form) {
  const Form target = parts(form, 2, any, "(define name expression)")[1];
  const bool is_function = datum(target).kind == Kind::list && end_[target] > target + 1;
  static_cast<void>(is_function ? parts(form, 3, any, "(define (name parameter ...) expression ...)")
                                : parts(form, 2, 3, "(define name expression)"));
  return is_function ? target + 1 : target;
}

void Expander::definition(Form form, Depth depth) {
  const Form name = defined_name(form);
  const Form target = form + 2;
  then_write(depth, role::binder, name_of(name));
  if (name != target) {
    Forms parameters = children(target);
    const bool has_rest = datum(parameters.back()).is_tail;
    parameters.erase(parameters.begin());
    function(parameters, has_rest, form, end_[target], depth + 1);
  } else if (end_[name] < end_[form]) {
    then_expand(end_[name], depth + 1);
  } else {
    then_write(depth + 1, role::constant, unspecified);
  }
}

std::pair<Expander::Forms, bool> Expander::parameters_in(Form form) const {
  if (datum(form).kind != Kind::list) return {{form}, true};
  const Forms names = children(form);
  return {names, !names.empty() && datum(names.back()).is_tail};
}

/// The body is the rest of `form`, from `first` on.
void Expander::function(const Forms& parameters, bool has_rest, Form form, Form first, Depth depth) {
  require_distinct(parameters);
  then_write(depth, role::function, has_rest ? has_rest_parameter : 0);
  for (const Form parameter : parameters) then_write(depth + 1, role::binder, name_of(parameter));
  then_bind(parameters);
  then_body(form, first, depth + 1);
  then_unbind(parameters);
}

void Expander::body(Form form, Form first, Depth depth) {
  Forms rest = children(form); // Reversed below, so that the next form is at the back.
  std::erase_if(rest, [&](Form part) { return part < first; });
  std::ranges::reverse(rest);
  std::vector<std::pair<Form, void (Expander::*)(Form, Depth)>> definitions;
  Forms names;
  Forms types;
  const auto declare = [&](Forms& list, Form name, std::optional<std::int32_t> meaning) {
    const std::int32_t symbol = name_of(list.emplace_back(name));
    names_[symbol].meanings.push_back(meaning.value_or(symbol));
  };
  while (!rest.empty()) {
    const Form next = rest.back();
    const std::string_view kind = head(next);
    const bool is_unsupported =
        kind == "define-syntax" || kind == "define-values" || (kind == "define-record-type" && !is_record_type(next));
    if (kind != "begin" && kind != "define" && kind != "define-record-type" && !is_unsupported) break;
    rest.pop_back();
    if (is_unsupported) {
      note_unsupported(kind, next);
    } else if (kind == "begin") {
      const Forms inner = parts(next, 1, any, "(begin form ...)");
      rest.insert(rest.end(), inner.rbegin(), inner.rend() - 1);
    } else if (kind == "define") {
      declare(names, defined_name(next), std::nullopt);
      definitions.emplace_back(next, &Expander::definition);
    } else {
      const Forms functions = record_functions(next);
      declare(types, next + 2, record_type);
      for (const Form name : functions) declare(names, name, std::nullopt);
      definitions.emplace_back(next, &Expander::local_record);
    }
  }
  if (rest.empty()) fail(form, "this body has no expression");
  require_distinct(names);
  if (!definitions.empty()) then_write(depth++, role::recursive_block, from_definitions);
  for (const auto& [each, expand] : definitions) (this->*expand)(each, depth);
  then_expand(Forms(rest.rbegin(), rest.rend()), depth);
  then_unbind(names);
  then_unbind(types);
}

/// The names in a list of bindings. In the document, each name's expression is the node after it.
Expander::Forms Expander::bound_names(Form bindings) {
  Forms names;
  for (const Form binding : parts(bindings, 0, any, "((name expression) ...)"))
    name_of(names.emplace_back(parts(binding, 2, 2, "(name expression)")[0]));
  return names;
}

void Expander::let(std::string_view kind, Form form, Depth depth) {
  const Forms all = parts(form, 3, any, fmt::format("({} ((name expression) ...) expression ...)", kind));
  if (kind == "let" && datum(all[1]).kind == Kind::symbol) {
    named_let(form, depth);
    return;
  }
  const Forms names = bound_names(all[1]);
  if (kind != "let*") require_distinct(names);
  write(depth,
        kind == "let"    ? role::parallel_block
        : kind == "let*" ? role::block
                         : role::recursive_block,
        kind == "letrec" ? from_letrec : 0);
  if (kind.starts_with("letrec")) then_bind(names);
  for (const Form name : names) {
    then_write(depth + 1, role::binder, name_of(name));
    then_expand(name + 1, depth + 2);
    if (kind == "let*") then_bind({name});
  }
  if (kind == "let") then_bind(names);
  then_body(form, all[2], depth + 1);
  then_unbind(names);
}

// The initial values are placed inside the scope of the loop's function, so that function gets a hidden name, which
// they cannot refer to.
void Expander::named_let(Form form, Depth depth) {
  const Forms all = parts(form, 4, any, "(let name ((name expression) ...) expression ...)");
  const Forms names = bound_names(all[2]);
  const std::int32_t loop = hidden_name(result_.symbols[name_of(all[1])]);
  write(depth, role::recursive_block);
  write(depth + 1, role::binder, loop);
  then_bind(name_of(all[1]), loop);
  function(names, false, form, all[3], depth + 2);
  then_unbind({all[1]});
  then_write(depth + 1, role::call);
  then_write(depth + 2, role::variable, loop);
  for (const Form name : names) then_expand(name + 1, depth + 2);
}

void Expander::conditional(std::string_view kind, Form form, Depth depth) {
  const Forms all = kind == "if" ? parts(form, 3, 4, "(if test expression [expression])")
                                 : parts(form, 3, any, fmt::format("({} test expression ...)", kind));
  if (kind == "if" && all.size() == 3 && datum(all[1]).text == "#f" && datum(all[2]).text == "#f") {
    write(depth, role::constant, unspecified);
    return;
  }
  write(depth++, role::condition);
  then_expand(all[1], depth);
  if (kind == "unless") then_write(depth, role::constant, unspecified);
  if (kind == "if") then_expand(std::span(all).subspan(2), depth);
  if (kind != "if") then_sequence(std::span(all).subspan(2), depth);
  if (kind == "when" || (kind == "if" && all.size() == 3)) then_write(depth, role::constant, unspecified);
}

/// Binds the value of `test` to the temporary, and starts a condition on it. Returns the depth of the branches.
Expander::Depth Expander::test_and_keep(Form test, Depth depth) {
  then_write(depth, role::parallel_block);
  then_write(depth + 1, role::binder, temporary_);
  then_expand(test, depth + 2);
  then_write(depth + 1, role::condition);
  then_write(depth + 2, role::variable, temporary_);
  return depth + 2;
}

void Expander::logical(bool is_or, Form form, Depth depth) {
  const Forms all = parts(form, 1, any, is_or ? "(or expression ...)" : "(and expression ...)");
  if (all.size() == 1) {
    write(depth, role::boolean, is_or ? 0 : 1);
    return;
  }
  Depth inner = depth;
  for (const Form operand : std::span(all).subspan(1, all.size() - 2)) {
    if (is_or) {
      then_write(inner = test_and_keep(operand, inner), role::variable, temporary_);
    } else {
      then_write(inner++, role::condition);
      then_expand(operand, inner);
    }
  }
  then_expand(all.back(), inner);
  for (; inner > depth && !is_or; --inner) then_write(inner, role::boolean, 0);
}

void Expander::cond(Form form, Depth depth) {
  const Forms all = parts(form, 2, any, "(cond (test expression ...) ...)");
  for (const Form each : std::span(all).subspan(1)) {
    const Forms clause = parts(each, 1, any, "(test expression ...)");
    if (keyword(clause[0]) == "else") {
      if (each != all.back() || clause.size() == 1)
        fail(each, "an else clause must be the last, and hold an expression");
      then_sequence(std::span(clause).subspan(1), depth);
      return;
    }
    if (clause.size() == 1) {
      then_write(depth = test_and_keep(clause[0], depth), role::variable, temporary_);
    } else if (keyword(clause[1]) == "=>") {
      then_write(depth = test_and_keep(clause[0], depth), role::call);
      then_expand(parts(each, 3, 3, "(test => function)")[2], depth + 1);
      then_write(depth + 1, role::variable, temporary_);
    } else {
      then_write(depth++, role::condition);
      then_expand(clause[0], depth);
      then_sequence(std::span(clause).subspan(1), depth);
    }
  }
  then_write(depth, role::constant, unspecified);
}

} // namespace espalier::tree::command
