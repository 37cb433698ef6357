#include "scheme.hpp"

#include <sstream>
#include <unordered_set>

namespace espalier::tree::command {

namespace {

std::unordered_set<std::string> words_in(const char* text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

} // namespace

bool is_written_keyword(std::string_view name) {
  constexpr std::array<std::string_view, 11> keywords{
      "define", "lambda", "let", "let*", "letrec", "letrec*", "if", "begin", "set!", "quote", "define-record-type"};
  return std::ranges::count(keywords, name) > 0;
}

bool is_keyword(std::string_view name, Dialect dialect) {
  static const std::unordered_set<std::string> of_r7rs = words_in(
      "... => _ and begin case case-lambda cond cond-expand define define-library define-record-type define-syntax "
      "define-values delay delay-force do else guard if import include include-ci lambda let let* let*-values "
      "let-syntax let-values letrec letrec* letrec-syntax or parameterize quasiquote quote set! syntax-error "
      "syntax-rules unless unquote unquote-splicing when");
  static const std::unordered_set<std::string> of_chez = words_in(
      "$primitive $system &assertion &condition &continuation &error &format &i/o &i/o-decoding &i/o-encoding "
      "&i/o-file-already-exists &i/o-file-does-not-exist &i/o-file-is-read-only &i/o-file-protection &i/o-filename "
      "&i/o-invalid-position &i/o-port &i/o-read &i/o-write &implementation-restriction &irritants &lexical "
      "&message &no-infinities &no-nans &non-continuable &serious &source &syntax &undefined &violation &warning "
      "&who ... => _ add-prefix alias and annotation-options assert begin buffer-mode case case-lambda cond "
      "constructor critical-section datum define define-condition-type define-enumeration define-ftype "
      "define-property define-record define-record-type define-structure define-syntax define-values delay do "
      "drop-prefix else endianness eol-style error-handling-mode eval-when except exclusive-cond export "
      "expression-editor extend-syntax fasl-strip-options fields file-options fluid-let fluid-let-syntax "
      "foreign-callable foreign-procedure ftype-&ref ftype-guardian ftype-init-lock! ftype-lock! "
      "ftype-locked-decr! ftype-locked-incr! ftype-pointer? ftype-ref ftype-set! ftype-sizeof ftype-spin-lock! "
      "ftype-unlock! guard identifier-syntax ieee if immutable implicit-exports import import-only include "
      "indirect-export lambda let let* let*-values let-syntax let-values letrec letrec* letrec-syntax library "
      "library-requirements-options make-ftype-pointer meta meta-cond module mutable nongenerative only opaque or "
      "parameterize parent parent-rtd pariah predicate prefix profile protocol quasiquote quasisyntax quote r5rs "
      "r5rs-syntax r6rs:case r6rs:syntax-rules rec record-case record-constructor-descriptor "
      "record-type-descriptor rename scheme sealed set! syntax syntax-case syntax-rules time top-level-program "
      "trace trace-case-lambda trace-define trace-define-syntax trace-do trace-lambda trace-let type-descriptor "
      "unless unquote unquote-splicing unsyntax unsyntax-splicing untrace when with-implicit "
      "with-interrupts-disabled with-mutex with-syntax ");
  return (dialect == Dialect::r7rs ? of_r7rs : of_chez).contains(std::string(name));
}

} // namespace espalier::tree::command
