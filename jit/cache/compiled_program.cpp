#include "cache/compiled_program.hpp"

namespace espalier::detail {

CompiledProgram::CompiledProgram(const ProgramHome& home, const Digest& key, Lowered lowered, Constants values)
    : plan(std::move(lowered.plan)), sites(std::move(lowered.sites)), constants(std::move(values)), home_(home),
      key_(key), is_from_disk_(false), has_new_code_(true) {
  for (std::size_t k = 0; k < lowered.kernels.size(); ++k) {
    add_kernel(k, std::make_shared<KernelSource>(bytes_of(*lowered.kernels[k].kernel)));
    origins.push_back(std::move(lowered.kernels[k].origins));
  }
}

CompiledProgram::CompiledProgram(const ProgramHome& home, const Digest& key, StoredProgram stored)
    : plan(std::move(stored.plan)), sites(std::move(stored.sites)), origins(std::move(stored.origins)),
      constants(std::move(stored.constants)), home_(home), key_(key), is_from_disk_(true), has_new_code_(false) {
  std::vector<std::shared_ptr<const KernelSource>> sources;
  for (std::string& bytes : stored.kernels) sources.push_back(std::make_shared<KernelSource>(std::move(bytes)));
  for (std::size_t k = 0; k < plan.kernels.size(); ++k) {
    add_kernel(k, sources.at(stored.uses.at(k).kernel));
    for (const std::size_t number : stored.uses[k].codes) {
      const auto& [recipe, binary] = stored.codes.at(number);
      kernel(k).version(recipe)->adopt(binary);
    }
    kernel(k).mark_as_saved();
  }
}

void CompiledProgram::add_kernel(std::size_t number, std::shared_ptr<const KernelSource> source) {
  plan.kernels[number].code =
      std::make_shared<PlannedKernel>(*this, home_.code, std::move(source), home_.specialize_after);
}

StoredProgram CompiledProgram::stored() const {
  StoredProgram whole{
      .plan = plan, .sites = sites, .origins = origins, .constants = constants, .kernels = {}, .codes = {}, .uses = {}};
  std::map<Digest, std::size_t> kernels;
  std::map<std::shared_ptr<MachineCode>, std::size_t> codes;
  for (std::size_t k = 0; k < plan.kernels.size(); ++k) {
    const auto [source, is_new_kernel] = kernels.try_emplace(kernel(k).source().digest, kernels.size());
    if (is_new_kernel) whole.kernels.push_back(kernel(k).source().bytes);
    whole.uses.emplace_back().kernel = source->second;
    for (const std::shared_ptr<MachineCode>& code : kernel(k).mark_as_saved()) {
      const auto [place, is_new_code] = codes.try_emplace(code, codes.size());
      if (is_new_code) whole.codes.push_back({.recipe = code->recipe(), .binary = code->binary()});
      whole.uses.back().codes.push_back(place->second);
    }
  }
  return whole;
}

void CompiledProgram::save() {
  const ForkGuard guard;
  const std::scoped_lock lock(saving_);
  has_new_code_ = false;
  try {
    if (home_.disk.is_on()) {
      home_.disk.write(key_, bytes_of(stored()));
    } else {
      for (std::size_t k = 0; k < plan.kernels.size(); ++k) kernel(k).mark_as_saved();
    }
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the next process compiles it again.
  }
}

} // namespace espalier::detail
