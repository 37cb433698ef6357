// Implements the public `Report` on top of an `Explanation`.
#include "floating_mode.hpp"
#include "report/explanation.hpp"

namespace espalier {
namespace {

/// Choosing tiles and generating code both use floating arithmetic.
template <class Show> auto in_default_mode(const Show& show, const detail::Explanation& explanation) {
  const detail::DefaultFloatingMode mode;
  return show(explanation);
}

} // namespace

Report::Report(std::shared_ptr<const detail::Explanation> explanation) : explanation_(std::move(explanation)) {}
Report::Report(const Report& other) = default;
Report& Report::operator=(const Report& other) = default;
Report::~Report() = default;

Report Report::specialized() const { return Report(in_default_mode(detail::with_specialized_kernels, *explanation_)); }

Target Report::target() const { return explanation_->target; }
std::string Report::reason() const { return explanation_->reason; }
int Report::kernels() const { return static_cast<int>(explanation_->launches.size()); }
int Report::temporaries() const { return explanation_->temporaries; }
std::string Report::llvm_ir() const { return in_default_mode(detail::llvm_ir_of, *explanation_); }
std::string Report::assembly() const { return in_default_mode(detail::assembly_of, *explanation_); }
std::string Report::text() const { return in_default_mode(detail::text_of, *explanation_); }

std::vector<std::string> Report::exchanges() const {
  std::vector<std::string> sentences;
  for (const detail::ranks::Exchange& exchange : explanation_->exchanges)
    sentences.push_back(describe(*explanation_, exchange));
  return sentences;
}

std::string Report::dot() const { return in_default_mode(detail::picture_of, *explanation_); }
std::vector<std::string> Report::not_fused() const { return in_default_mode(detail::separations_in, *explanation_); }

} // namespace espalier
