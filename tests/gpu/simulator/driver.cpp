// The driver's functions. As on a GPU, queued work is not done until something waits for it, and its failure is
// reported then. Unlike there, the context survives. With `ESPALIER_SIMULATOR_PTX` naming a folder, each module's PTX
// is kept there.
#include "gpu/driver.hpp"
#include "controls.hpp"
#include "ptx/interpret.hpp"
#include "translate.hpp"

#include <fmt/format.h>

#include <cfenv>
#include <cstring>
#include <deque>
#include <fstream>
#include <mutex>
#include <span>
#include <utility>

namespace simulator {
namespace {

namespace cu = espalier::detail::gpu::cu;
using espalier::detail::gpu::Handle;
using Module = std::map<std::string, Kernel>;

constexpr int invalid_context = 201, invalid_ptx = 218, invalid_handle = 400, not_found = 500, launch_failed = 719,
              not_supported = 801;

/// A device's primary context, which keeps its handle through a reset.
struct Context {
  int device = 0;
  int resets = 0;
  bool is_active = false;
};

/// A stream, a module or a function. It is valid only in its own context, and only until a reset.
struct Resource {
  const Context* context;
  int resets;
  void* contents;
};

struct State {
  std::map<int, Context> contexts;
  std::deque<Resource> resources;
  std::recursive_mutex mutex;
  std::vector<std::function<void()>> queue;
  std::optional<std::string> fault;
  std::vector<std::vector<std::byte>> pinned;
  std::map<std::string, Module> modules; ///< By their text. Engines often compile the same.
};

State& state() {
  static auto* const only = new State;
  return *only;
}

thread_local std::array<Context*, 8> contexts{};
thread_local std::size_t pushed_contexts = 0;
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

Context& current() { return *contexts.at(pushed_contexts - 1); }

template <class Action> int in_context(const Action& action) {
  const DeviceArithmetic arithmetic;
  const std::scoped_lock lock(state().mutex);
  return pushed_contexts > 0 && current().is_active ? action() : failing(invalid_context, "no context is current");
}

int stale(std::string_view what) {
  ++controls().stale_uses;
  return failing(invalid_handle, what);
}

/// The same, for an action on a resource.
template <class Action> int with(Handle handle, const Action& action) {
  const std::scoped_lock lock(state().mutex);
  const auto& resource = *static_cast<Resource*>(handle);
  if (resource.resets != resource.context->resets) return stale("the handle is from before a reset");
  return in_context([&] {
    return resource.context == &current() ? action() : failing(invalid_handle, "the handle is of another device");
  });
}

int create(Handle* handle, void* contents = nullptr) {
  *handle = &state().resources.emplace_back(
      Resource{.context = &current(), .resets = current().resets, .contents = contents});
  return cu::success;
}

template <class T> T& contents_of(Handle handle) { return *static_cast<T*>(static_cast<Resource*>(handle)->contents); }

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
int with_bytes(Handle stream, Address address, std::size_t size, const std::function<void(std::byte*)>& work) {
  return with(stream, [&] {
    if (memory().find(address, size) == nullptr) return failing(cu::invalid_value, "a copy leaves its allocation");
    return enqueue([=] { work(memory().translate(address, size)); });
  });
}

int allocate(Address* address, std::size_t size, bool is_pooled) {
  if (size == 0) return failing(cu::invalid_value, "an empty allocation");
  if (size > controls().memory_bytes - controls().live_bytes) return failing(cu::out_of_memory, "out of memory");
  controls().live_bytes += size;
  *address = memory().reserve(size, current().device, is_pooled);
  return enqueue([at = *address] { memory().commit(at); });
}

int release(Address address) {
  if (memory().find(address, 1) == nullptr) return stale("the memory has been freed");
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
  const char* given = controls().runs_ptx ? ptx : announced_ir;
  const std::string text = controls().tamper ? controls().tamper(given) : given;
  try {
    if (!state().modules.contains(text))
      state().modules.emplace(text, controls().runs_ptx ? ptx::kernels_of(text) : translate(text));
  } catch (const std::exception& error) {
    return failing(invalid_ptx, error.what());
  }
  ++controls().live_modules;
  return create(handle, &state().modules.at(text));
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
    made->runs_ptx = std::getenv("ESPALIER_SIMULATOR_RUNS_PTX") != nullptr;
    return made;
  }();
  return *only;
}

int context_depth() { return static_cast<int>(pushed_contexts); }

void reset(int device) {
  const std::scoped_lock lock(state().mutex);
  drain();
  controls().live_bytes -= memory().reset(device);
  state().contexts[device].is_active = false;
  ++state().contexts[device].resets;
}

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
int cuDevicePrimaryCtxRetain(Handle* context, int device) {
  const std::scoped_lock lock(state().mutex);
  Context& primary = state().contexts[device];
  primary.device = device;
  primary.is_active = true;
  return giving(context, &primary);
}
int cuCtxPushCurrent_v2(Handle context) { return giving(&contexts.at(pushed_contexts++), context); }
int cuCtxPopCurrent_v2(Handle* context) { return giving(context, contexts.at(--pushed_contexts)); }
int cuStreamCreate(Handle* stream, unsigned /*flags*/) {
  return in_context([&] { return create(stream); });
}
int cuStreamSynchronize(Handle stream) { return with(stream, drain); }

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
int cuMemPoolDestroy(Handle pool) { return pool != nullptr ? cu::success : cu::invalid_value; }
int cuMemPoolSetAttribute(Handle /*pool*/, int attribute, void* /*value*/) {
  return attribute == cu::pool_release_threshold ? cu::success : cu::invalid_value;
}
int cuMemPoolTrimTo(Handle pool, std::size_t /*kept*/) { return pool != nullptr ? cu::success : cu::invalid_value; }

int cuMemAllocFromPoolAsync(Address* address, std::size_t size, Handle pool, Handle stream) {
  return with(stream,
              [&] { return pool != nullptr ? allocate(address, size, /*is_pooled=*/true) : cu::invalid_value; });
}
int cuMemFreeAsync(Address address, Handle stream) {
  return with(stream, [&] { return release(address); });
}
int cuMemAlloc_v2(Address* address, std::size_t size) {
  return in_context([&] { return allocate(address, size, /*is_pooled=*/false); });
}
int cuMemFree_v2(Address address) {
  return in_context([&] { return release(address); });
}

int cuMemAllocHost_v2(void** memory, std::size_t size) {
  return in_context([&] { return giving(memory, state().pinned.emplace_back(size, std::byte{poison}).data()); });
}

int cuMemcpyHtoDAsync_v2(Address to, const void* from, std::size_t size, Handle stream) {
  return with_bytes(stream, to, size, [=](std::byte* bytes) {
    std::memcpy(bytes, from, size);
    controls().uploaded_bytes += size;
  });
}

int cuMemcpyDtoHAsync_v2(void* to, Address from, std::size_t size, Handle stream) {
  return with_bytes(stream, from, size, [=](const std::byte* bytes) {
    std::memcpy(to, bytes, size);
    controls().downloaded_bytes += size;
  });
}

int cuMemcpyDtoDAsync_v2(Address to, Address from, std::size_t size, Handle stream) {
  const std::scoped_lock lock(state().mutex);
  if (memory().find(from, size) == nullptr) return failing(cu::invalid_value, "a copy leaves its allocation");
  return with_bytes(stream, to, size,
                    [=](std::byte* bytes) { std::memcpy(bytes, memory().translate(from, size), size); });
}

int cuMemcpy2DAsync_v2(const cu::RowCopy* copy, Handle stream) {
  const auto is_possible = [&](const cu::CopySide& side, int memory_type) {
    return side.memory_type == memory_type && side.first_byte == 0 && side.first_row == 0 &&
           side.pitch >= copy->row_bytes && std::cmp_less_equal(side.pitch, controls().largest_pitch);
  };
  if (copy->rows == 0 || !is_possible(copy->from, cu::host_memory) || !is_possible(copy->to, cu::unified_memory))
    return failing(cu::invalid_value, "an impossible copy of rows");
  const std::size_t span = ((copy->rows - 1) * copy->to.pitch) + copy->row_bytes;
  return with_bytes(stream, copy->to.device, span, [wanted = *copy](std::byte* bytes) {
    const auto* from = static_cast<const std::byte*>(wanted.from.host);
    for (std::size_t row = 0; row < wanted.rows; ++row)
      std::memcpy(bytes + (row * wanted.to.pitch), from + (row * wanted.from.pitch), wanted.row_bytes);
    controls().uploaded_bytes += wanted.rows * wanted.row_bytes;
  });
}

int cuMemsetD8Async(Address to, unsigned char value, std::size_t size, Handle stream) {
  return with_bytes(stream, to, size, [=](std::byte* bytes) { std::memset(bytes, value, size); });
}

// No device reaches the memory of another. An allocation's address serves as its id.
int cuPointerGetAttribute(void* value, int attribute, Address address) {
  constexpr unsigned on_device = 2;
  return in_context([&] {
    const Memory::Allocation* found = memory().find(address, 1);
    if (found == nullptr) return cu::invalid_value;
    if (attribute == cu::pointer_memory_type) return giving(static_cast<unsigned*>(value), on_device);
    if (attribute == cu::pointer_device_number) return giving(static_cast<int*>(value), found->device);
    if (attribute == cu::pointer_buffer_id)
      return giving(static_cast<Address*>(value), address - Memory::offset_of(address));
    const bool is_reached = attribute == cu::pointer_on_device && found->device == current().device;
    return is_reached ? giving(static_cast<Address*>(value), address) : cu::invalid_value;
  });
}

int cuModuleLoadDataEx(Handle* module, const void* ptx, unsigned /*count*/, int* /*options*/, void** /*values*/) {
  return in_context([&] { return load(module, static_cast<const char*>(ptx)); });
}

int cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  auto& kernels = contents_of<Module>(module);
  return with(module, [&] { return kernels.contains(name) ? create(function, &kernels.at(name)) : not_found; });
}

int cuModuleUnload(Handle module) {
  return with(module, [] { return giving(&controls().live_modules, controls().live_modules - 1); });
}

int cuLaunchKernel(Handle function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, Handle /*stream*/, void** parameters,
                   void** /*extra*/) {
  return with(function, [&] {
    const auto& kernel = contents_of<Kernel>(function);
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
