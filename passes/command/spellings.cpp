#include "scheme.hpp"

#include <espalier/tree_roles.hpp>

#include <unordered_set>

namespace espalier::tree::command {
namespace {

/// Finds the variables that need new names. It treats a local name as in scope throughout its function or block, which
/// is conservative: Scheme's scopes are never wider.
class Speller {
public:
  Speller(const Code& program, const Symbols& symbols)
      : program_(program), symbols_(symbols), end_(subtree_ends(program.depth)), needs_new_(program.names.size()) {
    for (const std::int32_t name : program.names)
      result_.of_variable.push_back(name < 0 ? "t" : spelling(symbols[name]));
    for (std::int32_t name = 0; name < symbols.size(); ++name) taken_.insert(spelling(symbols[name]));
  }

  Spellings run() {
    for (std::int32_t node = 0; node < std::ssize(program_.depth); ++node) visit(node);
    for (std::size_t node = 0; node < program_.depth.size(); ++node) {
      if (program_.role[node] == role::binder && needs_new_[program_.value[node]]) rename(program_.value[node]);
    }
    return std::move(result_);
  }

private:
  struct Binding {
    std::int64_t variable;
    std::int32_t scope;
  };

  void visit(std::int32_t node) {
    const std::uint8_t own = program_.role[node];
    const std::int64_t value = program_.value[node];
    if (own == role::operation) {
      use(spelling(symbols_[value]), -1, node);
    } else if ((own == role::variable || own == role::assignment) && !needs_new_[value]) {
      use(result_.of_variable[value], value, node);
    } else if (own == role::binder && program_.depth[node] == 0) {
      if (program_.names[value] < 0) result_.of_variable[value] = "lambda";
      needs_new_[value] = program_.names[value] != value || is_written_keyword(result_.of_variable[value]);
    } else if (own == role::function || own >= role::block) {
      for (std::int32_t child = node + 1; child < end_[node] && program_.role[child] == role::binder;
           child = end_[child])
        bind(program_.value[child], node);
    }
  }

  std::vector<Binding>& bindings_at(std::string_view name, std::int32_t node) {
    std::vector<Binding>& bindings = bindings_[name];
    while (!bindings.empty() && end_[bindings.back().scope] <= node) bindings.pop_back();
    return bindings;
  }

  void bind(std::int64_t variable, std::int32_t scope) {
    std::vector<Binding>& bindings = bindings_at(result_.of_variable[variable], scope);
    needs_new_[variable] = program_.names[variable] < 0 || is_written_keyword(result_.of_variable[variable]) ||
                           (!bindings.empty() && bindings.back().scope == scope);
    if (!needs_new_[variable]) bindings.push_back({.variable = variable, .scope = scope});
  }

  /// Notes a use of `variable`. Any inner binding that would shadow it must get a new name.
  void use(std::string_view name, std::int64_t variable, std::int32_t node) {
    for (std::vector<Binding>& bindings = bindings_at(name, node);
         !bindings.empty() && bindings.back().variable != variable; bindings.pop_back())
      needs_new_[bindings.back().variable] = true;
  }

  void rename(std::int64_t variable) {
    std::string_view& name = result_.of_variable[variable];
    std::string fresh;
    for (std::int32_t& count = counts_[name]; fresh.empty() || taken_.contains(fresh);) {
      fresh = name;
      fresh.insert(name.size() - (name.ends_with('|') ? 1 : 0), '_' + std::to_string(++count));
    }
    name = result_.made_up->emplace_back(std::move(fresh));
    needs_new_[variable] = false;
  }

  const Code& program_;
  const Symbols& symbols_;
  std::vector<std::int32_t> end_;
  std::vector<bool> needs_new_;
  std::unordered_set<std::string_view> taken_;
  std::unordered_map<std::string_view, std::vector<Binding>> bindings_;
  std::unordered_map<std::string_view, std::int32_t> counts_;
  Spellings result_;
};

} // namespace

Spellings spell_variables(const Code& program, const Symbols& symbols) { return Speller(program, symbols).run(); }

} // namespace espalier::tree::command
