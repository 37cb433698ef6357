#include "derived/einsum_labels.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail::derived {
namespace {

/// The letters of one operand or of the output, and where among them `...` stands.
struct WrittenAxes {
  std::string letters;
  std::optional<std::size_t> ellipsis;

  [[nodiscard]] AxisLabels labels(int unnamed) const {
    AxisLabels all(letters.begin(), letters.end());
    for (int k = 1; k <= unnamed; ++k) all.insert(all.begin() + static_cast<std::ptrdiff_t>(ellipsis.value_or(0)), -k);
    return all;
  }
};

class EinsumReader {
public:
  EinsumReader(std::string_view text, Site site) : text_(text), site_(site) {}

  [[nodiscard]] EinsumLabels read(const std::vector<int>& ranks) const {
    const std::size_t arrow = text_.find("->");
    const std::vector<WrittenAxes> inputs = operands_in(text_.substr(0, arrow));
    if (inputs.size() != ranks.size())
      fail<FormatError>(fmt::format("the number of operands is {}, but the call has {}", inputs.size(), ranks.size()));
    EinsumLabels labels;
    std::string letters;
    int most_unnamed = 0;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const int unnamed = ranks[k] - static_cast<int>(inputs[k].letters.size());
      if (unnamed < 0 || (unnamed > 0 && !inputs[k].ellipsis)) {
        fail<ShapeError>(fmt::format("operand {} has rank {}, which its letters \"{}\" do not fit", k + 1, ranks[k],
                                     inputs[k].letters));
      }
      labels.operands.push_back(inputs[k].labels(unnamed));
      letters += inputs[k].letters;
      most_unnamed = std::max(most_unnamed, unnamed);
    }
    const WrittenAxes output =
        arrow == std::string_view::npos ? implicit_output(letters) : explicit_output(text_.substr(arrow + 2), letters);
    if (most_unnamed > 0 && !output.ellipsis) fail<FormatError>("the output lacks the ... that the operands use");
    labels.output = output.labels(most_unnamed);
    return labels;
  }

private:
  template <class E> [[noreturn]] void fail(const std::string& problem) const {
    throw E(describe(site_, fmt::format("in \"{}\", {}", text_, problem)));
  }

  [[nodiscard]] WrittenAxes axes_in(std::string_view written) const {
    WrittenAxes axes;
    for (std::size_t k = 0; k < written.size(); ++k) {
      const char symbol = written[k];
      if ((symbol >= 'a' && symbol <= 'z') || (symbol >= 'A' && symbol <= 'Z')) {
        axes.letters += symbol;
      } else if (written.substr(k).starts_with("...")) {
        if (axes.ellipsis) fail<FormatError>(fmt::format("\"{}\" has ... twice", written));
        axes.ellipsis = axes.letters.size();
        k += 2;
      } else if (symbol != ' ') {
        fail<FormatError>(fmt::format("\"{}\" is not a list of letters, with at most one ...", written));
      }
    }
    return axes;
  }

  [[nodiscard]] std::vector<WrittenAxes> operands_in(std::string_view written) const {
    std::vector<WrittenAxes> operands;
    while (true) {
      const std::size_t comma = written.find(',');
      operands.push_back(axes_in(written.substr(0, comma)));
      if (comma == std::string_view::npos) return operands;
      written.remove_prefix(comma + 1);
    }
  }

  /// As in NumPy, it has the axes of `...`, and then the letters that appear once, in the order of their codes.
  static WrittenAxes implicit_output(const std::string& letters) {
    WrittenAxes output{.letters = letters, .ellipsis = 0};
    std::erase_if(output.letters, [&](char letter) { return std::ranges::count(letters, letter) > 1; });
    std::ranges::sort(output.letters);
    return output;
  }

  [[nodiscard]] WrittenAxes explicit_output(std::string_view written, const std::string& letters) const {
    WrittenAxes output = axes_in(written);
    for (const char letter : output.letters) {
      if (letters.find(letter) == std::string::npos)
        fail<FormatError>(fmt::format("the output's letter {} is in no operand", letter));
      if (std::ranges::count(output.letters, letter) > 1)
        fail<FormatError>(fmt::format("the output has the letter {} twice", letter));
    }
    return output;
  }

  std::string_view text_;
  Site site_;
};

} // namespace

EinsumLabels einsum_labels(std::string_view text, const std::vector<int>& ranks, Site site) {
  return EinsumReader(text, site).read(ranks);
}

} // namespace espalier::detail::derived
