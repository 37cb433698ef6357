#include "cache/compiled_program.hpp"

namespace espalier::detail {

CompiledProgram::CompiledProgram(const KernelHome& home, StoredProgram stored)
    : RunnableProgram(std::move(stored.plan), std::move(stored.sites)), origins(std::move(stored.origins)),
      constants(std::move(stored.constants)) {
  std::vector<std::shared_ptr<const KernelSource>> sources;
  for (std::string& bytes : stored.kernels) sources.push_back(std::make_shared<KernelSource>(std::move(bytes)));
  for (std::size_t k = 0; k < plan.kernels.size(); ++k)
    plan.kernels[k].code = std::make_shared<PlannedKernel>(home, sources.at(stored.uses.at(k)));
}

StoredProgram stored_form(Lowered lowered, Constants constants) {
  StoredProgram stored{.plan = std::move(lowered.plan),
                       .sites = std::move(lowered.sites),
                       .origins = {},
                       .constants = std::move(constants),
                       .kernels = {},
                       .uses = {}};
  std::map<Digest, std::size_t> positions;
  for (ir::KernelUse& use : lowered.kernels) {
    std::string bytes = bytes_of(*use.kernel);
    const auto [position, is_new] = positions.try_emplace(digest_of(bytes), positions.size());
    if (is_new) stored.kernels.push_back(std::move(bytes));
    stored.uses.push_back(position->second);
    stored.origins.push_back(std::move(use.origins));
  }
  return stored;
}

} // namespace espalier::detail
