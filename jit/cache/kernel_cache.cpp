#include "cache/kernel_cache.hpp"

#include "codegen/nvptx/compiler.hpp"
#include "codegen/skeletons.hpp"

#include <cstdlib>

namespace espalier::detail {

class KernelCache::Code final : public KernelCode {
public:
  Code(KernelCache& cache, std::shared_ptr<const ir::Kernel> kernel) : cache_(cache), kernel_(std::move(kernel)) {}

  KernelFunctions functions(Variant variant) override {
    const std::scoped_lock lock(mutex_);
    auto found = variants_.find(variant);
    if (found == variants_.end()) {
      const auto compile = [&] { return cache_.compiler().compile(*kernel_, variant); };
      found = variants_.emplace(variant, cache_.stopwatch_.time(compile)).first;
      if (variant.last_extent != 0 && variant.strategy != Strategy::interleaved) ++cache_.specializations_;
    }
    return found->second.functions;
  }

  gpu::Functions gpu_functions(const gpu::Device& device, const gpu::Variant& variant) override {
    const std::scoped_lock lock(mutex_);
    auto found = modules_.find({&device, variant});
    if (found == modules_.end())
      found =
          modules_.emplace(std::pair(&device, variant), cache_.stopwatch_.time([&] { return load(device, variant); }))
              .first;
    return found->second.functions;
  }

private:
  struct Module {
    std::shared_ptr<void> handle;
    gpu::Functions functions;
  };

  [[nodiscard]] Module load(const gpu::Device& device, const gpu::Variant& variant) const {
    const codegen::nvptx::NamedKernel named{.kernel = kernel_.get(), .variant = variant, .name = "espalier"};
    Module module{.handle = device.load(codegen::nvptx::compile({&named, 1}, device.capability())), .functions = {}};
    module.functions.body = device.function(module.handle.get(), named.name);
    if (variant.finish_team != 0)
      module.functions.finish = device.function(module.handle.get(), named.name + codegen::finish_suffix);
    return module;
  }

  KernelCache& cache_;
  std::shared_ptr<const ir::Kernel> kernel_;
  std::mutex mutex_;
  std::map<Variant, codegen::LoadedCode> variants_;
  std::map<std::pair<const gpu::Device*, gpu::Variant>, Module> modules_;
};

std::shared_ptr<KernelCode> KernelCache::code_for(const std::shared_ptr<const ir::Kernel>& kernel) {
  const Digest digest = digest_of(*kernel);
  const std::scoped_lock lock(mutex_);
  if (known_.size() >= sweep_at_) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = (2 * known_.size()) + 64;
  }
  std::weak_ptr<KernelCode>& entry = known_[digest];
  std::shared_ptr<KernelCode> code = entry.lock();
  if (!code) entry = code = std::make_shared<Code>(*this, kernel);
  return code;
}

const codegen::CpuCompiler& KernelCache::compiler() {
  const std::scoped_lock lock(mutex_);
  if (compiler_) return *compiler_;
  const char* cpu = std::getenv("ESPALIER_CPU");
  return compiler_.emplace(cpu != nullptr ? cpu : "");
}

} // namespace espalier::detail
