#include "cache/machine_code.hpp"

#include "cache/archive.hpp"
#include "codegen/kernel_parts.hpp"
#include "codegen/nvptx/compiler.hpp"
#include "report/describe_kernel.hpp"

#include <espalier/error.hpp>

#include <algorithm>

namespace espalier::detail {
namespace {

constexpr const char* gpu_entry_name = "espalier";

int capability_of(const gpu::Device* device) { return device != nullptr ? device->capability() : 0; }

} // namespace

bool Recipe::serves(const CodeRequest& request) const {
  return schedule == request.schedule && capability == capability_of(request.device) &&
         std::ranges::all_of(pins, [&](const ir::Pin& pin) { return request.scalars[pin.scalar] == pin.value; });
}

Recipe recipe_for(const CodeRequest& request, ir::Pins pins) {
  return {.schedule = request.schedule, .capability = capability_of(request.device), .pins = std::move(pins)};
}

EntryPoints MachineCode::entry_points(const gpu::Device* device, bool in_background) {
  if (const Loaded* last = last_loaded_; last != nullptr && last->device == device) return last->entries;
  const ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  auto found = std::ranges::find(loaded_, device, &Loaded::device);
  if (found == loaded_.end()) {
    std::optional<Loaded> loaded = load_if_built(device);
    if (!loaded) {
      const auto build = [&] { return binary_ = compile(), load(device); };
      loaded = in_background ? build() : cache_.stopwatch.time(build);
      ++(recipe_.pins.empty() ? cache_.kernel_compilations : cache_.specializations);
    }
    found = loaded_.insert_after(loaded_.before_begin(), std::move(*loaded));
  }
  last_loaded_ = &*found;
  is_built_ = true;
  return found->entries;
}

KernelBinary MachineCode::binary() {
  const std::scoped_lock lock(mutex_);
  return binary_;
}

void MachineCode::adopt(const KernelBinary& stored) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || is_built_) return;
  binary_ = stored;
  is_built_ = true;
}

KernelBinary MachineCode::compile() const {
  ir::Kernel kernel = kernel_from(source_->bytes);
  ir::specialize(kernel, recipe_.pins);
  if (const auto* schedule = std::get_if<cpu::Schedule>(&recipe_.schedule)) {
    const std::string name = kernel_name(kernel, source_->digest) + (recipe_.pins.empty() ? "" : "_specialized");
    return {.code = cache_.compiler().compile(kernel, *schedule, name), .llvm_ir = {}};
  }
  const codegen::nvptx::NamedKernel named{
      .kernel = &kernel, .schedule = std::get<gpu::Schedule>(recipe_.schedule), .name = gpu_entry_name};
  gpu::Image image = codegen::nvptx::compile({&named, 1}, recipe_.capability);
  return {.code = std::move(image.ptx), .llvm_ir = std::move(image.llvm_ir)};
}

MachineCode::Loaded MachineCode::load(const gpu::Device* device) const {
  if (device == nullptr) {
    auto [entries, owner] = cache_.compiler().load(binary_.code);
    return {.device = nullptr, .entries = entries, .owner = std::move(owner)};
  }
  Loaded loaded{
      .device = device, .entries = {}, .owner = device->load({.ptx = binary_.code, .llvm_ir = binary_.llvm_ir})};
  loaded.entries.body = device->function(loaded.owner.get(), gpu_entry_name);
  if (gpu::finish_team_of(std::get<gpu::Schedule>(recipe_.schedule)) != 0)
    loaded.entries.finish = device->function(loaded.owner.get(), std::string(gpu_entry_name) + codegen::finish_suffix);
  return loaded;
}

// Stored code that does not load is compiled again.
std::optional<MachineCode::Loaded> MachineCode::load_if_built(const gpu::Device* device) const {
  try {
    return is_built_ ? std::optional(load(device)) : std::nullopt;
  } catch (const DeviceError&) {
    return std::nullopt;
  }
}

std::shared_ptr<MachineCode> CodeCache::code_for(const std::shared_ptr<const KernelSource>& source,
                                                 const Recipe& recipe) {
  const std::pair key(source->digest, digest_of(bytes_of(recipe)));
  const std::scoped_lock lock(mutex_);
  if (known_.size() >= sweep_at_) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = (2 * known_.size()) + 64;
  }
  std::weak_ptr<MachineCode>& entry = known_[key];
  std::shared_ptr<MachineCode> code = entry.lock();
  if (!code) entry = code = std::make_shared<MachineCode>(*this, source, recipe);
  return code;
}

const codegen::CpuCompiler& CodeCache::compiler() {
  const ForkGuard guard;
  const std::scoped_lock lock(compiler_mutex_);
  if (compiler_) return *compiler_;
  return compiler_.emplace(instruction_set_);
}

} // namespace espalier::detail
