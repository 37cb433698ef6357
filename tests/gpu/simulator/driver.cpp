// The driver's functions. As on a GPU, queued work is not done until something waits for it, and its failure is
// reported then. Unlike there, the context survives. With `ESPALIER_SIMULATOR_PTX` naming a folder, each module's PTX
// is kept there.
#include "gpu/driver.hpp"
#include "controls.hpp"
#include "translate.hpp"

#include <fmt/format.h>

#include <cfenv>
#include <cstring>
#include <fstream>
#include <mutex>
#include <span>
#include <utility>

namespace simulator {
namespace {

namespace cu = espalier::detail::gpu::cu;
using espalier::detail::gpu::Handle;
using Module = std::map<std::string, Kernel>;

constexpr int invalid_context = 201, invalid_ptx = 218, not_found = 500, launch_failed = 719, not_supported = 801;

struct State {
  std::recursive_mutex mutex;
  std::vector<std::function<void()>> queue;
  std::optional<std::string> fault;
  std::vector<std::vector<std::byte>> pinned;
  std::map<std::string, Module> modules; ///< By their IR. Engines often compile the same.
};

State& state() {
  static auto* const only = new State;
  return *only;
}

thread_local int contexts = 0;
thread_local std::array<char, 512> last_problem{};
thread_local const char* announced_ir = "";

int failing(int status, std::string_view problem) {
  *fmt::format_to_n(last_problem.data(), last_problem.size() - 1, "{}", problem).out = '\0';
  return status;
}

/// A GPU knows nothing of the host's floating-point mode, and queued work may be done during any later call.
class DeviceArithmetic {
public:
  DeviceArithmetic() {
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  DeviceArithmetic(const DeviceArithmetic&) = delete;
  DeviceArithmetic& operator=(const DeviceArithmetic&) = delete;
  ~DeviceArithmetic() { std::fesetenv(&hosts_); }

private:
  std::fenv_t hosts_{};
};

template <class Action> int in_context(const Action& action) {
  const DeviceArithmetic arithmetic;
  const std::scoped_lock lock(state().mutex);
  return contexts > 0 ? action() : failing(invalid_context, "no context is current");
}

int enqueue(std::function<void()> work) {
  state().queue.push_back(std::move(work));
  return cu::success;
}

int drain() {
  ++controls().waits;
  for (const auto& work : std::exchange(state().queue, {})) work();
  const std::optional<std::string> fault = std::exchange(state().fault, std::nullopt);
  return fault ? failing(launch_failed, *fault) : cu::success;
}

/// Queues `work` on the host's view of some device memory.
int with_bytes(Address address, std::size_t size, const std::function<void(std::byte*)>& work) {
  return in_context([&] {
    if (memory().find(address, size) == nullptr) return failing(cu::invalid_value, "a copy leaves its allocation");
    return enqueue([=] { work(memory().translate(address, size)); });
  });
}

int allocate(Address* address, std::size_t size) {
  if (size == 0) return failing(cu::invalid_value, "an empty allocation");
  if (size > controls().memory_bytes - controls().live_bytes) return failing(cu::out_of_memory, "out of memory");
  controls().live_bytes += size;
  *address = memory().reserve(size);
  return enqueue([at = *address] { memory().commit(at); });
}

int release(Address address) {
  controls().live_bytes -= memory().find(address, 1)->size;
  return enqueue([=] { memory().release(address); });
}

void keep_ptx(std::string_view ptx) {
  const char* folder = std::getenv("ESPALIER_SIMULATOR_PTX");
  if (folder != nullptr)
    std::ofstream(fmt::format("{}/{:016x}.ptx", folder, std::hash<std::string_view>{}(ptx))) << ptx;
}

int load(Handle* handle, const char* ptx) {
  if (controls().load_status != 0) return failing(controls().load_status, "a PTX compilation failed");
  keep_ptx(ptx);
  const std::string text = controls().tamper ? controls().tamper(announced_ir) : announced_ir;
  try {
    if (!state().modules.contains(text)) state().modules.emplace(text, translate(text));
  } catch (const std::runtime_error& error) {
    return failing(invalid_ptx, error.what());
  }
  ++controls().live_modules;
  *handle = &state().modules.at(text);
  return cu::success;
}

template <class T, class U> int giving(T* place, U value) {
  *place = static_cast<T>(value);
  return cu::success;
}

} // namespace

Controls& controls() {
  static auto* const only = [] {
    auto* made = new Controls;
    if (const char* seed = std::getenv("ESPALIER_SIMULATOR_SEED")) made->seed = std::strtoull(seed, nullptr, 10);
    return made;
  }();
  return *only;
}

int context_depth() { return contexts; }

#pragma GCC visibility push(default)
extern "C" {

// A definition that differs from the library's own declaration does not compile.
#define ESPALIER_DECLARE(name, ...) int name(__VA_ARGS__);
ESPALIER_DRIVER_FUNCTIONS(ESPALIER_DECLARE)

void espalier_announce_ir(const char* llvm_ir) { announced_ir = llvm_ir; }

int cuInit(unsigned /*flags*/) { return controls().devices > 0 ? cu::success : cu::no_device; }
int cuGetErrorName(int /*status*/, const char** name) { return giving(name, "simulated"); }
int cuGetErrorString(int /*status*/, const char** text) { return giving(text, last_problem.data()); }
int cuDeviceGetCount(int* count) { return giving(count, controls().devices); }
int cuDeviceGet(int* device, int ordinal) { return giving(device, ordinal); }
int cuDevicePrimaryCtxRetain(Handle* context, int /*device*/) { return giving(context, &state()); }
int cuCtxPushCurrent_v2(Handle /*context*/) { return giving(&contexts, contexts + 1); }
int cuCtxPopCurrent_v2(Handle* /*context*/) {
  return in_context([] { return giving(&contexts, contexts - 1); });
}
int cuStreamCreate(Handle* stream, unsigned /*flags*/) {
  return in_context([&] { return giving(stream, &state()); });
}
int cuStreamSynchronize(Handle /*stream*/) { return in_context(drain); }

int cuDeviceGetName(char* name, int size, int /*device*/) {
  return giving(fmt::format_to_n(name, static_cast<std::size_t>(size) - 1, "Simulator").out, '\0');
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  if (attribute == cu::max_pitch) return giving(value, controls().largest_pitch);
  if (attribute == cu::capability_major) return giving(value, controls().capability / 10);
  if (attribute == cu::capability_minor) return giving(value, controls().capability % 10);
  return attribute == cu::memory_pools_supported ? giving(value, controls().has_pools) : cu::invalid_value;
}

int cuMemGetInfo_v2(std::size_t* available, std::size_t* total) {
  *total = controls().memory_bytes;
  return in_context([&] { return giving(available, *total - controls().live_bytes); });
}

int cuMemPoolCreate(Handle* pool, const cu::PoolProperties* /*properties*/) {
  return controls().has_pools ? giving(pool, &state()) : not_supported;
}
int cuMemPoolSetAttribute(Handle /*pool*/, int attribute, void* /*value*/) {
  return attribute == cu::pool_release_threshold ? cu::success : cu::invalid_value;
}
int cuMemPoolTrimTo(Handle pool, std::size_t /*kept*/) { return pool != nullptr ? cu::success : cu::invalid_value; }

int cuMemAllocFromPoolAsync(Address* address, std::size_t size, Handle pool, Handle /*stream*/) {
  return in_context([&] { return pool != nullptr ? allocate(address, size) : cu::invalid_value; });
}
int cuMemFreeAsync(Address address, Handle /*stream*/) {
  return in_context([&] { return release(address); });
}
int cuMemAlloc_v2(Address* address, std::size_t size) {
  return in_context([&] { return allocate(address, size); });
}
int cuMemFree_v2(Address address) {
  return in_context([&] { return release(address); });
}

int cuMemAllocHost_v2(void** memory, std::size_t size) {
  return in_context([&] { return giving(memory, state().pinned.emplace_back(size, std::byte{poison}).data()); });
}

int cuMemcpyHtoDAsync_v2(Address to, const void* from, std::size_t size, Handle /*stream*/) {
  return with_bytes(to, size, [=](std::byte* bytes) {
    std::memcpy(bytes, from, size);
    controls().uploaded_bytes += size;
  });
}

int cuMemcpyDtoHAsync_v2(void* to, Address from, std::size_t size, Handle /*stream*/) {
  return with_bytes(from, size, [=](const std::byte* bytes) {
    std::memcpy(to, bytes, size);
    controls().downloaded_bytes += size;
  });
}

int cuMemcpyDtoDAsync_v2(Address to, Address from, std::size_t size, Handle /*stream*/) {
  const std::scoped_lock lock(state().mutex);
  if (memory().find(from, size) == nullptr) return failing(cu::invalid_value, "a copy leaves its allocation");
  return with_bytes(to, size, [=](std::byte* bytes) { std::memcpy(bytes, memory().translate(from, size), size); });
}

int cuMemcpy2DAsync_v2(const cu::RowCopy* copy, Handle /*stream*/) {
  const auto is_possible = [&](const cu::CopySide& side, int memory_type) {
    return side.memory_type == memory_type && side.first_byte == 0 && side.first_row == 0 &&
           side.pitch >= copy->row_bytes && std::cmp_less_equal(side.pitch, controls().largest_pitch);
  };
  if (copy->rows == 0 || !is_possible(copy->from, cu::host_memory) || !is_possible(copy->to, cu::unified_memory))
    return failing(cu::invalid_value, "an impossible copy of rows");
  const std::size_t span = ((copy->rows - 1) * copy->to.pitch) + copy->row_bytes;
  return with_bytes(copy->to.device, span, [wanted = *copy](std::byte* bytes) {
    const auto* from = static_cast<const std::byte*>(wanted.from.host);
    for (std::size_t row = 0; row < wanted.rows; ++row)
      std::memcpy(bytes + (row * wanted.to.pitch), from + (row * wanted.from.pitch), wanted.row_bytes);
    controls().uploaded_bytes += wanted.rows * wanted.row_bytes;
  });
}

int cuMemsetD8Async(Address to, unsigned char value, std::size_t size, Handle /*stream*/) {
  return with_bytes(to, size, [=](std::byte* bytes) { std::memset(bytes, value, size); });
}

int cuPointerGetAttribute(void* value, int /*attribute*/, Address address) {
  constexpr unsigned on_device = 2;
  return in_context([&] {
    return memory().find(address, 1) != nullptr ? giving(static_cast<unsigned*>(value), on_device) : cu::invalid_value;
  });
}

int cuModuleLoadDataEx(Handle* module, const void* ptx, unsigned /*count*/, int* /*options*/, void** /*values*/) {
  return in_context([&] { return load(module, static_cast<const char*>(ptx)); });
}

int cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  Module& kernels = *static_cast<Module*>(module);
  return in_context([&] { return kernels.contains(name) ? giving(function, &kernels.at(name)) : not_found; });
}

int cuModuleUnload(Handle /*module*/) {
  return in_context([] { return giving(&controls().live_modules, controls().live_modules - 1); });
}

int cuLaunchKernel(Handle function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, Handle /*stream*/, void** parameters,
                   void** /*extra*/) {
  return in_context([&] {
    const Kernel& kernel = *static_cast<Kernel*>(function);
    if (controls().launch_status != 0)
      return failing(controls().launch_status, "too many resources requested for launch");
    if (blocks == 0 || threads > 1024 || grid_y * grid_z * block_y * block_z != 1 || shared_bytes != 0 ||
        kernel.parameters * 8 > 4096)
      return failing(cu::invalid_value, "an impossible launch");
    std::vector<std::uint64_t> words;
    for (const void* word : std::span(parameters, kernel.parameters))
      words.push_back(*static_cast<const std::uint64_t*>(word));
    return enqueue([=, &kernel] {
      controls().seed = (controls().seed * 6364136223846793005U) + 1;
      if (!state().fault)
        state().fault = launch(kernel, words, blocks, static_cast<int>(threads), controls().seed >> 33U);
    });
  });
}

} // extern "C"
#pragma GCC visibility pop

} // namespace simulator
