// Rewrite rules. They are compiled at run time into one array program, which applies them until none matches.
#pragma once

#include <espalier/tree_columns.hpp>
#include <espalier/tree_documents.hpp>

namespace espalier::tree {

/// The label of a leaf whose value is an integer. A rule can name no other negative label.
inline constexpr std::int32_t integer_label = -1;

/// The root of a subtree that a pattern has named.
struct Matched {
  Node label;
  Exp<std::int64_t> value;
  Node size; ///< The number of nodes in the subtree.
};

/// Gives what a name of the pattern stands for. Raises `Error` for any other name, and for that of `siblings`.
using Match = std::function<Matched(const std::string& name)>;
using Computation = std::function<Exp<std::int64_t>(const Match&)>;

/// One side of a rule. On the left it describes a subtree, and on the right it builds one.
struct Pattern {
  enum class Form : std::uint8_t { term, any_term, subtree, siblings };

  /// The same term with this value. Without one, a term matches any value, and is built with 0.
  [[nodiscard]] Pattern valued(std::int64_t number) const;
  /// The same term with a value that is computed from the match. It can only be on the right.
  [[nodiscard]] Pattern valued(Computation computation) const;
  /// The same term with a name, by which the rest of the rule can refer to it. It can only be on the left.
  [[nodiscard]] Pattern named(std::string text) const;

  Form form = Form::term;
  std::string name = {};
  std::int32_t label = 0;
  std::vector<Pattern> children = {};
  std::optional<std::int64_t> value = {};
  Computation computed = {};
};

/// A node with this label and exactly these children.
Pattern term(std::int32_t label, std::vector<Pattern> children = {});
/// On the left, a node with any label and these children. On the right, one with the label and the value of `name`.
Pattern any_term(std::string name, std::vector<Pattern> children = {});
Pattern number(std::int64_t value);
/// An integer leaf that is computed from the match.
Pattern number(Computation computation);
/// Any subtree. If a name is twice on the left, the two subtrees must be equal.
Pattern subtree(std::string name);
/// Any number of consecutive siblings. Each takes as few as it can, from left to right.
Pattern siblings(std::string name);

struct Rule {
  Pattern from, to;
  std::function<Exp<bool>(const Match&)> guard = {};
  std::string name = {}; ///< For errors. A rule without a name is called by its number, from 1.
};

/// What a list in the text of a rule stands for.
enum class ListsAre : std::uint8_t {
  /// `(f x y)` is a node with the label `f` and two children.
  terms,
  /// It is a node with the label `(` and three children, as in a document of S-expressions.
  data,
};

/// Reads rules such as `(=> (* ?a 1) ?a)`, and takes their labels from `symbols`. Raises `FormatError`, with a line
/// and a column, for a malformed rule.
std::vector<Rule> read_rules(const Source& source, Symbols& symbols, ListsAre lists = ListsAre::terms);

/// The forest that rules give. A new node has as its source that of the root of the match which built it.
struct Rewritten {
  Nodes depth, label;
  Vector<std::int64_t> value;
  Nodes source;
};

/// Rewrites innermost first: a node's children are rewritten until no rule matches in them, and then the first rule
/// that matches the node replaces it, whose result is rewritten in the same way.
///
/// Raises `Error` at once for a malformed rule. Raises `CheckError` if the result would have more than `most_nodes`
/// nodes, or if the rules go on after they have built that many. The default is 2^24 plus eight for each node.
Rewritten rewrite(const Forest& forest, const Nodes& labels, const Vector<std::int64_t>& values,
                  const std::vector<Rule>& rules, std::optional<std::int64_t> most_nodes = {},
                  std::source_location at = std::source_location::current());

/// The same for a tree whose first two columns are the labels and the values. The others follow each node's source.
template <class... T>
Tree<std::int32_t, std::int64_t, T...>
rewrite(const Tree<std::int32_t, std::int64_t, T...>& tree, const std::vector<Rule>& rules,
        std::optional<std::int64_t> most_nodes = {}, std::source_location at = std::source_location::current()) {
  const auto rewritten = [&](const Nodes& labels, const Vector<std::int64_t>& values, const Vector<T>&... others) {
    const Rewritten result = rewrite(tree, labels, values, rules, most_nodes, at);
    return Tree<std::int32_t, std::int64_t, T...>::unchecked(result.depth, result.label, result.value,
                                                             gather(others, result.source)...);
  };
  return std::apply(rewritten, tree.columns);
}

} // namespace espalier::tree
