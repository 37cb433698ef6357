#include "files/npy_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

namespace espalier::detail {
namespace {

class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : text_(text) {}

  NpyHeader run() {
    NpyHeader header;
    std::set<std::string> missing{"descr", "fortran_order", "shape"};
    expect("{");
    while (!take("}")) {
      const std::string key = quoted();
      if (missing.erase(key) == 0) throw BadNpyHeader(fmt::format("has a header with the extra key '{}'", key));
      expect(":");
      if (key == "descr" && take("["))
        throw BadNpyHeader("holds a structured array; save each of its fields by itself");
      if (key == "descr") header.descr = quoted();
      if (key == "fortran_order") header.fortran_order = truth();
      if (key == "shape") header.shape = extents();
      if (!take(",") && !comes("}")) complain("',' or '}'");
    }
    skip_spaces();
    if (next_ < text_.size()) complain("its end");
    if (!missing.empty()) throw BadNpyHeader(fmt::format("has a header without '{}'", *missing.begin()));
    return header;
  }

private:
  [[noreturn]] void complain(std::string_view wanted) const {
    throw BadNpyHeader(fmt::format("has a malformed header: {} should be at its byte {}", wanted, next_));
  }

  void skip_spaces() { next_ = std::min(text_.find_first_not_of(" \t\r\n", next_), text_.size()); }

  bool comes(std::string_view word) {
    skip_spaces();
    return text_.substr(next_).starts_with(word);
  }

  bool take(std::string_view word) {
    if (!comes(word)) return false;
    next_ += word.size();
    return true;
  }

  void expect(std::string_view word) {
    if (!take(word)) complain(fmt::format("'{}'", word));
  }

  std::string quoted() {
    constexpr std::size_t longest = 40;
    if (!comes("'") && !comes("\"")) complain("a string");
    const std::string_view rest = text_.substr(next_ + 1, longest);
    const std::string_view word = rest.substr(0, rest.find(text_[next_]));
    if (word.size() == rest.size() || std::ranges::any_of(word, [](char c) { return c < ' ' || c > '~'; }))
      complain("a short, plain string");
    next_ += word.size() + 2;
    return std::string(word);
  }

  bool truth() {
    if (take("True")) return true;
    if (!take("False")) complain("True or False");
    return false;
  }

  std::vector<std::int64_t> extents() {
    std::vector<std::int64_t> shape;
    expect("(");
    while (!take(")")) {
      const std::string_view rest = text_.substr(next_);
      const auto [end, error] =
          std::from_chars(std::to_address(rest.begin()), std::to_address(rest.end()), shape.emplace_back());
      if (error == std::errc::result_out_of_range) throw BadNpyHeader("has an extent that does not fit 64 bits");
      if (error != std::errc{}) complain("an extent");
      next_ += static_cast<std::size_t>(end - rest.data());
      take("L"); // From Python 2.
      if (!take(",") && !comes(")")) complain("',' or ')'");
    }
    return shape;
  }

  std::string_view text_;
  std::size_t next_ = 0;
};

} // namespace

NpyHeader parse_npy_header(std::string_view text) { return HeaderParser(text).run(); }

std::string text_of(const NpyHeader& header) {
  return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}", header.descr,
                     header.fortran_order ? "True" : "False", fmt::join(header.shape, ", "),
                     header.shape.size() == 1 ? "," : "");
}

} // namespace espalier::detail
