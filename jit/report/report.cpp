// The public face of an explanation.
#include "report/explanation.hpp"

namespace espalier {

Report::Report(std::shared_ptr<const detail::Explanation> explanation) : explanation_(std::move(explanation)) {}
Report::Report(const Report& other) = default;
Report& Report::operator=(const Report& other) = default;
Report::~Report() = default;

Report Report::specialized() const { return Report(detail::with_specialized_kernels(*explanation_)); }

Target Report::target() const { return explanation_->target; }
std::string Report::reason() const { return explanation_->reason; }
int Report::kernels() const { return static_cast<int>(explanation_->launches.size()); }
int Report::temporaries() const { return explanation_->temporaries; }
std::string Report::llvm_ir() const { return detail::llvm_ir_of(*explanation_); }
std::string Report::assembly() const { return detail::assembly_of(*explanation_); }
std::string Report::text() const { return detail::text_of(*explanation_); }

std::vector<std::string> Report::exchanges() const {
  std::vector<std::string> sentences;
  for (const detail::ranks::Exchange& exchange : explanation_->exchanges)
    sentences.push_back(describe(*explanation_, exchange));
  return sentences;
}

std::string Report::dot() const { return detail::picture_of(*explanation_); }
std::vector<std::string> Report::not_fused() const { return detail::separations_in(*explanation_); }

} // namespace espalier
