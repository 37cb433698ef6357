#include "scheme.hpp"

#include <espalier/tree_roles.hpp>

namespace espalier::tree::command {
namespace {

/// Finds the variables that need new names. It treats a local name as in scope throughout its function or block, which
/// is conservative: Scheme's scopes are never wider.
class Speller {
public:
  Speller(const Compiled& program, const Symbols& symbols)
      : program_(program), end_(program.end), needs_new_(program.names.size()) {
    for (std::int32_t name = 0; name < symbols.size(); ++name)
      word_of_name_.push_back(word_for(spelling(symbols[name])));
    const std::int32_t temporary = word_for("t");
    reserve_large(result_.of_variable, program.names.size());
    for (const std::int32_t name : program.names) {
      word_of_variable_.push_back(name < 0 ? temporary : word_of_name_[name]);
      result_.of_variable.push_back(words_[word_of_variable_.back()].text);
    }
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

  /// What several variables may be spelled as.
  struct Word {
    std::string_view text;
    bool is_keyword = is_written_keyword(text);
    std::int32_t last_suffix = 0;
    std::vector<Binding> bindings = {};
  };

  std::int32_t word_for(std::string_view text) {
    const std::int32_t word = numbers_.intern(text);
    if (word == std::ssize(words_)) words_.push_back({.text = text});
    if (text.find('_') != std::string_view::npos) with_underscore_.intern(text);
    return word;
  }

  void visit(std::int32_t node) {
    const std::uint8_t own = program_.role[node];
    const std::int64_t value = program_.value[node];
    if (own == role::operation) {
      use(word_of_name_[value], -1, node);
    } else if ((own == role::variable || own == role::assignment) && !needs_new_[value]) {
      use(word_of_variable_[value], value, node);
    } else if (own == role::binder && program_.depth[node] == 0) {
      if (program_.names[value] < 0) word_of_variable_[value] = word_for("lambda");
      needs_new_[value] = program_.names[value] != value || words_[word_of_variable_[value]].is_keyword;
    } else if (own == role::function || own >= role::block) {
      for (std::int32_t child = node + 1; child < end_[node] && program_.role[child] == role::binder;
           child = end_[child])
        bind(program_.value[child], node);
    }
  }

  std::vector<Binding>& bindings_at(std::int32_t word, std::int32_t node) {
    std::vector<Binding>& bindings = words_[word].bindings;
    while (!bindings.empty() && end_[bindings.back().scope] <= node) bindings.pop_back();
    return bindings;
  }

  void bind(std::int64_t variable, std::int32_t scope) {
    const std::int32_t word = word_of_variable_[variable];
    std::vector<Binding>& bindings = bindings_at(word, scope);
    needs_new_[variable] = program_.names[variable] < 0 || words_[word].is_keyword ||
                           (!bindings.empty() && bindings.back().scope == scope);
    if (!needs_new_[variable]) bindings.push_back({.variable = variable, .scope = scope});
  }

  /// Notes a use of `variable`. Any inner binding that would shadow it must get a new name.
  void use(std::int32_t word, std::int64_t variable, std::int32_t node) {
    for (std::vector<Binding>& bindings = bindings_at(word, node);
         !bindings.empty() && bindings.back().variable != variable; bindings.pop_back())
      needs_new_[bindings.back().variable] = true;
  }

  void rename(std::int64_t variable) {
    Word& word = words_[word_of_variable_[variable]];
    const bool has_bars = word.text.ends_with('|');
    std::string& fresh = result_.made_up->emplace_back();
    while (fresh.empty() || with_underscore_.find(fresh)) {
      fresh.assign(word.text.substr(0, word.text.size() - (has_bars ? 1 : 0)))
          .append("_")
          .append(std::to_string(++word.last_suffix));
      if (has_bars) fresh += '|';
    }
    result_.of_variable[variable] = fresh;
    needs_new_[variable] = false;
  }

  const Compiled& program_;
  const std::vector<std::int32_t>& end_;
  std::vector<bool> needs_new_;
  Symbols numbers_;         ///< Of the words.
  Symbols with_underscore_; ///< Only these words can equal a new name.
  std::vector<Word> words_;
  std::vector<std::int32_t> word_of_name_, word_of_variable_;
  Spellings result_;
};

} // namespace

Spellings spell_variables(const Compiled& program, const Symbols& symbols) { return Speller(program, symbols).run(); }

} // namespace espalier::tree::command
