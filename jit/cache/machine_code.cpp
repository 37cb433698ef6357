#include "cache/machine_code.hpp"

#include "cache/archive.hpp"
#include "cache/platform.hpp"
#include "codegen/kernel_parts.hpp"
#include "codegen/nvptx/compiler.hpp"
#include "cpu/geometry.hpp"
#include "gpu/geometry.hpp"
#include "gpu/library_kernels.hpp"
#include "gpu/load_kernel.hpp"
#include "report/describe_kernel.hpp"

#include <espalier/error.hpp>

#include <algorithm>
#include <cstdlib>

namespace espalier::detail {
namespace {

// Several programs may share a kernel, so the disk keeps more of its versions than one program does.
constexpr std::ptrdiff_t most_stored_specializations = 32;

StoredKernel kernel_entry_from(const std::optional<std::string>& bytes) {
  try {
    return bytes ? stored_kernel_from(*bytes) : StoredKernel{};
  } catch (const std::runtime_error&) {
    return {};
  }
}

/// An exported function has only the schedules that are listed as possible, so the tests check each one that they use.
void require_listed(const KernelTraits& traits, AnySchedule schedule) {
  bool is_listed = true;
  if (const auto* on_cpu = std::get_if<cpu::Schedule>(&schedule)) {
    const std::vector<std::optional<std::int64_t>> unknown(to_bits(traits.rank));
    is_listed = on_cpu->is_partial || std::ranges::count(cpu::possible_schedules(traits, unknown), *on_cpu) > 0;
  } else if (auto& on_gpu = std::get<gpu::Schedule>(schedule); is_library_kernel(traits)) {
    is_listed = std::ranges::count(gpu::possible_steps(traits), std::get<gpu::LibraryStep>(on_gpu)) > 0;
  } else if (!std::holds_alternative<gpu::AddRoundingErrors>(on_gpu)) {
    if (auto* along = std::get_if<gpu::Along>(&on_gpu)) along->private_outputs = 0;
    is_listed = std::ranges::count(gpu::possible_schedules(traits, {}), on_gpu) > 0;
  }
  if (!is_listed)
    throw std::logic_error("espalier: internal error: a launch has a schedule that is not listed as possible");
}

int capability_of(const gpu::Device* device) { return device != nullptr ? device->capability() : 0; }

} // namespace

bool Recipe::serves(const CodeRequest& request) const {
  return schedule == request.schedule && capability == capability_of(request.device) &&
         all_hold(pins, request.scalars) && (!is_quick() || request.may_be_quick);
}

Recipe recipe_for(const CodeRequest& request, Pins pins) {
  return {.schedule = request.schedule, .capability = capability_of(request.device), .pins = std::move(pins)};
}

Recipe quick_recipe_for(const CodeRequest& request) {
  return {.schedule = request.schedule, .pins = {}, .tier = codegen::Tier::quick};
}

EntryPoints MachineCode::entry_points(const gpu::Device* device, bool in_background) {
  if (const Loaded* last = last_loaded_; last != nullptr && last->device == device) return last->entries;
  const ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  const CompileSteps::Recording recording(cache_.steps);
  auto found = std::ranges::find(loaded_, device, &Loaded::device);
  if (found == loaded_.end()) {
    std::optional<Loaded> loaded = load_if_built(device);
    if (!loaded) {
      const auto build = [&] { return binary_ = compile(), load(device); };
      loaded = in_background ? build() : cache_.stopwatch.time(build);
      cache_.store(*source_, recipe_, binary_);
      if (!in_background) ++cache_.kernel_compilations;
      if (in_background && !recipe_.pins.empty()) ++cache_.specializations;
    }
    found = loaded_.insert_after(loaded_.before_begin(), std::move(*loaded));
  }
  last_loaded_ = &*found;
  is_built_ = true;
  return found->entries;
}

void MachineCode::adopt(const KernelBinary& stored) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || is_built_) return;
  binary_ = stored;
  is_built_ = true;
}

KernelBinary MachineCode::compile() const {
  ir::Kernel kernel = kernel_from(source_->bytes);
  if (std::getenv("ESPALIER_VERIFY") != nullptr) require_listed(kernel.traits, recipe_.schedule);
  ir::specialize(kernel, recipe_.pins);
  if (const auto* schedule = std::get_if<cpu::Schedule>(&recipe_.schedule)) {
    const std::string name = kernel_name(kernel, source_->digest) + (recipe_.pins.empty() ? "" : "_specialized");
    return {.code = cache_.compiler().compile(kernel, *schedule, name, recipe_.tier), .llvm_ir = {}};
  }
  const codegen::nvptx::NamedKernel named{
      .kernel = &kernel, .schedule = std::get<gpu::Schedule>(recipe_.schedule), .name = gpu::entry_name};
  gpu::Image image = codegen::nvptx::compile({&named, 1}, recipe_.capability);
  return {.code = std::move(image.ptx), .llvm_ir = std::move(image.llvm_ir)};
}

MachineCode::Loaded MachineCode::load(const gpu::Device* device) const {
  if (device == nullptr) {
    auto [entries, owner] = cache_.compiler().load(binary_.code);
    return {.device = nullptr, .entries = entries, .owner = std::move(owner)};
  }
  auto [entries, owner] = gpu::load_kernel(*device, {.ptx = binary_.code, .llvm_ir = binary_.llvm_ir},
                                           std::get<gpu::Schedule>(recipe_.schedule));
  return {.device = device, .entries = entries, .owner = std::move(owner)};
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

Digest CodeCache::platform() {
  const ForkGuard guard;
  const std::scoped_lock lock(compiler_mutex_);
  if (!platform_) platform_ = platform_of(options_, *this);
  return *platform_;
}

Digest CodeCache::key_of(const KernelSource& source) {
  const Digest machine = platform();
  return digest_of(std::array{machine[0], machine[1], source.digest[0], source.digest[1]});
}

std::vector<std::shared_ptr<MachineCode>> CodeCache::stored_code(const std::shared_ptr<const KernelSource>& source) {
  std::vector<std::shared_ptr<MachineCode>> found;
  if (!disk.is_on()) return found;
  for (const auto& [recipe, binary] : kernel_entry_from(disk.read(EntryKind::kernel, key_of(*source))).codes)
    found.emplace_back(code_for(source, recipe))->adopt(binary);
  return found;
}

void CodeCache::store(const KernelSource& source, const Recipe& recipe, const KernelBinary& binary) {
  const auto with_new_version = [&](const std::optional<std::string>& bytes) {
    StoredKernel entry = kernel_entry_from(bytes);
    entry.source = source.digest;
    const Recipe quick = quick_recipe_for({.schedule = recipe.schedule});
    std::erase_if(entry.codes, [&](const StoredKernel::Code& old) {
      return old.recipe == recipe || (old.recipe == quick && recipe.pins.empty());
    });
    entry.codes.push_back({.recipe = recipe, .binary = binary});
    const auto is_specialized = [](const StoredKernel::Code& code) { return !code.recipe.pins.empty(); };
    if (std::ranges::count_if(entry.codes, is_specialized) > most_stored_specializations)
      entry.codes.erase(std::ranges::find_if(entry.codes, is_specialized));
    return bytes_of(entry);
  };
  try {
    if (disk.is_on()) disk.update(EntryKind::kernel, key_of(source), with_new_version);
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the next process compiles it again.
  }
}

const codegen::CpuCompiler& CodeCache::compiler() {
  const ForkGuard guard;
  const std::scoped_lock lock(compiler_mutex_);
  if (compiler_) return *compiler_;
  const CompileSteps::Recording recording(steps);
  const CompileSteps::Timed timed("LLVM", "start");
  return compiler_.emplace(instruction_set_);
}

} // namespace espalier::detail
