// The forms that become loops, tests of membership and calls of `call-with-values`.
#include "expander.hpp"

#include <espalier/tree_roles.hpp>

namespace espalier::tree::command {

// (do ((x init step) ...) (test result ...) command ...) is
// (letrec ((loop (lambda (x ...) (if test (begin result ...) (begin command ... (loop step ...)))))) (loop init ...))
void Expander::do_loop(Form form, Depth depth) {
  const Forms all = parts(form, 3, any, "(do ((name expression [step]) ...) (test expression ...) expression ...)");
  const Forms ending = parts(all[2], 1, any, "(test expression ...)");
  Forms names;
  Forms steps;
  for (const Form binding : parts(all[1], 0, any, "((name expression [step]) ...)")) {
    const Forms own = parts(binding, 2, 3, "(name expression [step])");
    names.push_back(own[0]);
    steps.push_back(own.size() == 3 ? own[2] : own[0]);
  }
  require_distinct(names);
  const std::int32_t loop = hidden_name("loop");
  const auto then_repeat = [&](Depth at) {
    then_write(at, role::call);
    then_write(at + 1, role::variable, loop);
  };
  write(depth, role::recursive_block);
  write(depth + 1, role::binder, loop);
  write(depth + 2, role::function);
  for (const Form name : names) write(depth + 3, role::binder, name_of(name));
  write(depth + 3, role::condition);
  then_bind(names);
  Depth inner = depth + 4;
  then_expand(ending[0], inner);
  ending.size() > 1 ? then_sequence(std::span(ending).subspan(1), inner)
                    : then_write(inner, role::constant, unspecified);
  if (all.size() > 3) then_write(inner++, role::block);
  then_expand(std::span(all).subspan(3), inner);
  then_repeat(inner);
  then_expand(steps, inner + 1);
  then_unbind(names);
  then_repeat(depth + 1);
  for (const Form name : names) then_expand(name + 1, depth + 2);
}

// (case key ((datum ...) result ...) ...) is (let ((t key)) (if (memv t '(datum ...)) (begin result ...) ...))
// Chez Scheme's own `case` compares as `member` does.
void Expander::case_of(Form form, Depth depth) {
  const Forms all = parts(form, 3, any, "(case expression ((datum ...) expression ...) ...)");
  write(depth++, role::parallel_block);
  write(depth, role::binder, temporary_);
  then_expand(all[1], depth + 1);
  for (const Form each : std::span(all).subspan(2)) {
    const Forms clause = parts(each, 2, any, "((datum ...) expression ...)");
    const bool is_else = keyword(clause[0]) == "else";
    if (is_else && each != all.back()) fail(each, "an else clause must be the last");
    if (!is_else) {
      static_cast<void>(parts(clause[0], 0, any, "(datum ...)"));
      then_write(depth++, role::condition);
      then_write(depth, role::operation, helper(result_.dialect == Dialect::chez ? "member" : "memv"));
      then_write(depth + 1, role::variable, temporary_);
      then_write(depth + 1, role::constant, kept(clause[0], /*adds_quote=*/true));
    }
    if (keyword(clause[1]) == "=>") {
      then_write(depth, role::call);
      then_expand(parts(each, 3, 3, "((datum ...) => function)")[2], depth + 1);
      then_write(depth + 1, role::variable, temporary_);
    } else {
      then_sequence(std::span(clause).subspan(1), depth);
    }
    if (is_else) return;
  }
  then_write(depth, role::constant, unspecified);
}

// (let*-values ((parameters init) more ...) body ...) is
// (call-with-values (lambda () init) (lambda parameters (let*-values (more ...) body ...)))
// In `let-values` the parameters get hidden names, which the later inits cannot refer to.
void Expander::let_values(bool is_sequential, Form form, Depth depth) {
  const Forms all = parts(form, 3, any, "(let-values ((parameters expression) ...) expression ...)");
  const Forms bindings = parts(all[1], 0, any, "((parameters expression) ...)");
  if (bindings.empty()) write(depth++, role::block);
  Forms names;
  std::vector<std::int32_t> meanings;
  for (const Form binding : bindings) {
    const Forms own = parts(binding, 2, 2, "(parameters expression)");
    const auto [parameters, has_rest] = parameters_in(own[0]);
    require_distinct(parameters);
    then_write(depth, role::operation, helper("call-with-values"));
    then_write(depth + 1, role::function);
    then_expand(own[1], depth + 2);
    then_write(depth + 1, role::function, has_rest ? has_rest_parameter : 0);
    depth += 2;
    for (const Form parameter : parameters) {
      const std::int32_t name = name_of(names.emplace_back(parameter));
      then_write(depth, role::binder, meanings.emplace_back(is_sequential ? name : hidden_name(result_.symbols[name])));
    }
    if (is_sequential) then_bind(parameters);
  }
  if (!is_sequential) require_distinct(names);
  for (std::size_t k = 0; k < names.size() && !is_sequential; ++k) then_bind(name_of(names[k]), meanings[k]);
  then_body(form, all[2], depth);
  then_unbind(names);
}

} // namespace espalier::tree::command
