// Applies a file of rules to S-expressions or JSON.
#include "run.hpp"
#include "terms.hpp"

#include <espalier/tree_rules.hpp>

namespace espalier::tree::command {

Document rewrite_document(Run& run, const Document& document, const Source& source) {
  const Request& request = run.request();
  const bool is_json = request.format == Format::json;
  // The labels of the rules are numbered first, so that their compiled code serves every document.
  Symbols symbols;
  const std::vector<Rule> rules =
      read_rules(Source::load(request.rules), symbols, is_json ? ListsAre::terms : ListsAre::data);
  const Terms terms = is_json ? json_as_terms(document, symbols) : sexp_as_terms(document, symbols);
  const Tree after = rewrite(Tree(borrow(terms.depth), borrow(terms.label), borrow(terms.value), borrow(terms.datum)),
                             rules, request.most_nodes);
  const auto [depth, label, value, datum] = [&] {
    try {
      return run.timed(std::tuple{after.depth, after.column<0>(), after.column<1>(), after.column<2>()});
    } catch (const CheckError& error) {
      // The line of this file that the message starts with means nothing to the command's user.
      const std::string message = error.what();
      throw CheckError(message.substr(message.find(": rewrite: ") + 2));
    }
  }();
  const Terms result{
      .depth = depth.to_vector(), .label = label.to_vector(), .value = value.to_vector(), .datum = datum.to_vector()};
  return is_json ? terms_as_json(result, symbols, document, source) : terms_as_sexp(result, symbols, document, source);
}

} // namespace espalier::tree::command
