// Imports and record types, which the output repeats as they were written.
#include "expander.hpp"

#include <espalier/tree_roles.hpp>

namespace espalier::tree::command {

// Another library may export macros, and `only`, `rename` or `prefix` would change what the output's names mean.
void Expander::import_libraries(Form form) {
  static const std::map<std::string_view, Dialect> families{
      {"chezscheme", Dialect::chez}, {"rnrs", Dialect::r6rs}, {"scheme", Dialect::r7rs}};
  const Forms all = parts(form, 2, any, "(import library ...)");
  for (const Form library : std::span(all).subspan(1)) {
    const Forms words = parts(library, 1, any, "(scheme base)");
    const auto family = families.find(datum(words[0]).text);
    if (family == families.end())
      fail(library,
           "only whole libraries of the standards can be imported, such as (scheme base), (rnrs) or (chezscheme)");
    // Chez Scheme also calls its own library (scheme).
    const Dialect dialect = family->second == Dialect::r7rs && words.size() == 1 ? Dialect::chez : family->second;
    result_.dialect = form == 0 && library == all[1] ? dialect : std::min(result_.dialect, dialect);
  }
  for (Name& name : names_) name.is_keyword.reset();
  write(0, role::other, kept(form));
}

// R6RS has another form of this name, whose third part is a clause such as `(fields x y)`, and never a name.
bool Expander::is_record_type(Form form) {
  if (head(form) != "define-record-type") return false;
  const Forms all = children(form);
  return result_.dialect == Dialect::r7rs ||
         (result_.dialect == Dialect::chez && all.size() > 3 && datum(all[3]).kind == Kind::symbol);
}

Expander::Forms Expander::record_functions(Form form) {
  constexpr std::string_view shape =
      "(define-record-type name (constructor field ...) predicate (field accessor [modifier]) ...)";
  const Forms all = parts(form, 4, any, shape);
  if (datum(all[1]).kind != Kind::symbol || datum(all[3]).kind != Kind::symbol)
    static_cast<void>(parts(form, 0, 0, shape));
  const Forms constructor = parts(all[2], 1, any, "(constructor field ...)");
  Forms functions{constructor[0], all[3]};
  Forms fields;
  for (const Form field : std::span(all).subspan(4)) {
    const Forms words = parts(field, 2, 3, "(field accessor [modifier])");
    fields.push_back(words[0]);
    functions.insert(functions.end(), words.begin() + 1, words.end());
  }
  require_distinct(fields);
  require_distinct(functions);
  for (const Form given : std::span(constructor).subspan(1)) {
    if (std::ranges::none_of(fields, [&](Form field) { return name_of(field) == name_of(given); }))
      fail(given, "the record type has no such field");
  }
  for (const Form name : functions) {
    if (is_written_keyword(result_.symbols[name_of(name)])) fail(name, "a record type cannot define this keyword");
  }
  return functions;
}

/// A name that is spelled like the function's, but that no binder of the program captures.
std::int32_t Expander::name_within_record(Form name) {
  return result_.symbols.intern(result_.symbols[name_of(name)] + '\0' + "record");
}

void Expander::declare_record(Form form, Depth depth) {
  then_write(depth, role::other, kept(form));
  Forms names = record_functions(form);
  names.push_back(form + 2);
  for (const Form name : names) {
    then_write(depth + 1, role::assignment, depth == 0 ? name_of(name) : name_within_record(name));
    then_write(depth + 2, role::constant, unspecified);
  }
}

// The passes move and rename local variables, so these get their values from a declaration that stays closed:
// (define all (let () (define-record-type ...) (vector make ...))) (define make (vector-ref all 0)) ...
void Expander::local_record(Form form, Depth depth) {
  const Forms functions = record_functions(form);
  const std::int32_t all = hidden_name(result_.symbols[name_of(form + 2)]);
  then_write(depth, role::binder, all);
  declare_record(form, depth + 1);
  then_write(depth + 2, role::operation, helper("vector"));
  for (const Form name : functions) then_write(depth + 3, role::variable, name_within_record(name));
  for (std::int64_t k = 0; const Form name : functions) {
    then_write(depth, role::binder, name_of(name));
    then_write(depth + 1, role::operation, helper("vector-ref"));
    then_write(depth + 2, role::variable, all);
    then_write(depth + 2, role::integer, k++);
  }
}

} // namespace espalier::tree::command
