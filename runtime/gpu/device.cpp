#include "gpu/device.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace espalier::detail::gpu {

namespace {

constexpr std::size_t staging_bytes = std::size_t{16} << 20;
constexpr std::size_t mailbox_bytes = std::size_t{32} << 10;

} // namespace

/// Makes the device's context the calling thread's, for as long as it lives. If that fails, so does the next call.
class Device::Current {
public:
  explicit Current(const Device& device)
      : driver_(device.driver_), pushed_(driver_.cuCtxPushCurrent_v2(device.context_) == cu::success) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    Handle popped = nullptr;
    if (pushed_) driver_.cuCtxPopCurrent_v2(&popped);
  }

private:
  const Driver& driver_;
  bool pushed_;
};

// Devices are never destroyed, so that a tensor can free its memory however late it is destroyed at exit.
const Device& Device::open(int number) {
  static std::mutex mutex;
  static auto* const opened = new std::map<std::pair<std::string, int>, std::vector<const Device*>>;
  const char* named = std::getenv("ESPALIER_CUDA_DRIVER");
  const std::string library = named != nullptr && *named != '\0' ? named : "libcuda.so.1";
  const std::scoped_lock lock(mutex);
  std::vector<const Device*>& devices = (*opened)[{library, number}];
  if (devices.empty() || devices.back()->is_lost()) {
    const auto* fresh = new Device(library, number);
    if (!devices.empty()) fresh->take_over_from(*devices.back());
    devices.push_back(fresh);
  }
  return *devices.back();
}

const Device* Device::try_open(int number) {
  try {
    return &open(number);
  } catch (const Error&) {
    return nullptr;
  }
}

void Device::take_over_from(const Device& lost) const {
  if (lost.pool_ == nullptr) return;
  const std::scoped_lock lock(lost.succession_);
  lost.successor_ = this;
  for (const Address address : std::exchange(lost.orphans_, {})) free(address);
  const Current current(*this);
  driver_.cuMemPoolDestroy(lost.pool_); // The driver puts that off until the last of its memory is freed.
}

std::uint64_t Device::buffer_id(Address address) const noexcept {
  const Current current(*this);
  std::uint64_t id = 0;
  return driver_.cuPointerGetAttribute(&id, cu::pointer_buffer_id, address) == cu::success ? id : ~witness_id_;
}

bool Device::is_lost() const noexcept { return users_ == 0 && buffer_id(witness_) != witness_id_; }

int Device::find_device() const {
  int count = 0;
  if (const int status = driver_.cuInit(0); status != cu::no_device) {
    driver_.require(status, "the CUDA driver cannot start");
    driver_.require(driver_.cuDeviceGetCount(&count), "cannot count the GPUs");
  }
  if (count == 0) throw DeviceError("the CUDA driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  if (number_ >= count)
    throw DeviceError(
        fmt::format("the option device is {}, but the CUDA driver numbers its GPUs from 0 to {}", number_, count - 1));
  int device = 0;
  driver_.require(driver_.cuDeviceGet(&device, number_), "cannot open the GPU");
  return device;
}

Device::Device(const std::string& library, int number) : driver_(library), number_(number) {
  const int device = find_device();
  const auto attribute = [&](int which) {
    int value = 0;
    driver_.require(driver_.cuDeviceGetAttribute(&value, which, device), "cannot query the GPU");
    return value;
  };
  std::array<char, 256> name{};
  driver_.require(driver_.cuDeviceGetName(name.data(), name.size(), device), "cannot query the GPU");
  capability_ = (10 * attribute(cu::capability_major)) + attribute(cu::capability_minor);
  if (capability_ < oldest_capability) {
    throw DeviceError(fmt::format("the GPU, {}, is sm_{}, but sm_{} or later is needed", name.data(), capability_,
                                  oldest_capability));
  }
  largest_pitch_ = static_cast<std::size_t>(attribute(cu::max_pitch));
  driver_.require(driver_.cuDevicePrimaryCtxRetain(&context_, device), "cannot open the GPU's primary context");
  const Current current(*this);
  driver_.require(driver_.cuStreamCreate(&stream_, cu::blocking_stream), "cannot create a stream on the GPU");
  std::size_t available = 0;
  driver_.require(driver_.cuMemGetInfo_v2(&available, &memory_bytes_), "cannot query the GPU");
  driver_.require(driver_.cuMemAlloc_v2(&witness_, 1), "cannot allocate on the GPU");
  driver_.require(driver_.cuPointerGetAttribute(&witness_id_, cu::pointer_buffer_id, witness_),
                  "cannot query a pointer");
  if (attribute(cu::memory_pools_supported) != 0) create_pool(device);
}

// We create a memory pool of our own, because the settings of the default pool belong to the user.
void Device::create_pool(int device) {
  const cu::PoolProperties properties{.device = device};
  driver_.require(driver_.cuMemPoolCreate(&pool_, &properties), "cannot create a pool on the GPU");
  std::uint64_t kept = memory_bytes_ / 2;
  driver_.require(driver_.cuMemPoolSetAttribute(pool_, cu::pool_release_threshold, &kept), "cannot set up a pool");
}

Address Device::allocate(std::size_t bytes) const {
  // A pool would take all of the GPU's memory, which is slow, before it found that this is not enough.
  if (bytes > memory_bytes_)
    throw MemoryError(fmt::format("cannot allocate {} bytes on the GPU, which has only {}", bytes, memory_bytes_));
  const Current current(*this);
  Address address = 0;
  const auto attempt = [&] {
    return pool_ != nullptr ? driver_.cuMemAllocFromPoolAsync(&address, bytes, pool_, stream_)
                            : driver_.cuMemAlloc_v2(&address, bytes);
  };
  int status = attempt();
  if (status == cu::out_of_memory && pool_ != nullptr) {
    synchronize();
    driver_.cuMemPoolTrimTo(pool_, 0);
    status = attempt();
  }
  if (status == cu::success) return address;
  std::size_t available = 0;
  std::size_t total = 0;
  driver_.cuMemGetInfo_v2(&available, &total);
  driver_.require(status,
                  fmt::format("cannot allocate {} bytes on the GPU, where {} of {} are free", bytes, available, total));
  return 0;
}

void Device::free(Address address) const noexcept {
  if (is_lost()) {
    if (pool_ == nullptr) return;
    const std::scoped_lock lock(succession_);
    successor_ != nullptr ? successor_->free(address) : orphans_.push_back(address);
    return;
  }
  const Current current(*this);
  if (pool_ != nullptr) {
    driver_.cuMemFreeAsync(address, stream_);
  } else {
    driver_.cuStreamSynchronize(stream_);
    driver_.cuMemFree_v2(address);
  }
}

void Device::clear(Address address, std::size_t bytes) const {
  const Current current(*this);
  driver_.require(driver_.cuMemsetD8Async(address, 0, bytes, stream_), "cannot clear memory on the GPU");
}

void Device::upload(Address to, const void* from, std::size_t bytes) const {
  const Current current(*this);
  driver_.require(driver_.cuMemcpyHtoDAsync_v2(to, from, bytes, stream_), "cannot copy to the GPU");
}

void Device::upload_rows(Address to, const std::byte* from, std::size_t row_bytes, std::size_t rows,
                         std::size_t pitch) const {
  if (pitch > largest_pitch_) {
    for (std::size_t row = 0; row < rows; ++row) upload(to + (row * pitch), from + (row * pitch), row_bytes);
    return;
  }
  const cu::RowCopy copy{.from = {.memory_type = cu::host_memory, .host = from, .pitch = pitch},
                         .to = {.memory_type = cu::unified_memory, .device = to, .pitch = pitch},
                         .row_bytes = row_bytes,
                         .rows = rows};
  const Current current(*this);
  driver_.require(driver_.cuMemcpy2DAsync_v2(&copy, stream_), "cannot copy to the GPU");
}

void Device::copy(Address to, Address from, std::size_t bytes) const {
  const Current current(*this);
  driver_.require(driver_.cuMemcpyDtoDAsync_v2(to, from, bytes, stream_), "cannot copy within the GPU");
}

void Device::launch(Handle function, std::int64_t blocks, int threads, std::span<std::uint64_t> words) const {
  if (blocks > std::numeric_limits<std::int32_t>::max())
    throw DeviceError(fmt::format("a kernel needs {} blocks, which is more than a GPU can launch", blocks));
  std::vector<void*> parameters;
  parameters.reserve(words.size());
  for (std::uint64_t& word : words) parameters.push_back(&word);
  const Current current(*this);
  driver_.require(driver_.cuLaunchKernel(function, static_cast<unsigned>(blocks), 1, 1, static_cast<unsigned>(threads),
                                         1, 1, 0, stream_, parameters.data(), nullptr),
                  "cannot launch a kernel on the GPU");
}

void Device::start_download(void* to, Address from, std::size_t bytes) const {
  const Current current(*this);
  driver_.require(driver_.cuMemcpyDtoHAsync_v2(to, from, bytes, stream_), "a kernel or a copy from the GPU failed");
}

Device::Pinned Device::claim(PinnedArea& area, std::size_t bytes) const {
  std::unique_lock lock(area.mutex);
  if (area.memory == nullptr) {
    const Current current(*this);
    void* memory = nullptr;
    driver_.require(driver_.cuMemAllocHost_v2(&memory, bytes), "cannot pin memory for copies to and from the GPU");
    area.memory = memory;
  }
  return {.lock = std::move(lock), .bytes = {static_cast<std::byte*>(area.memory), bytes}};
}

Device::Pinned Device::staging() const { return claim(staging_, staging_bytes); }

// A copy to ordinary memory would wait by itself, once for each piece.
void Device::fetch(std::initializer_list<Piece> pieces) const {
  const Pinned mailbox = claim(mailbox_, mailbox_bytes);
  const auto each_piece = [&](const auto& use) {
    for (std::span<std::byte> room = mailbox.bytes; const Piece& piece : pieces) {
      if (piece.bytes == 0) continue;
      const bool fits = piece.bytes <= room.size();
      use(piece, fits ? room.data() : piece.to);
      if (fits) room = room.subspan(piece.bytes);
    }
  };
  each_piece([&](const Piece& piece, void* place) { start_download(place, piece.from, piece.bytes); });
  synchronize();
  each_piece([](const Piece& piece, const void* place) { std::memmove(piece.to, place, piece.bytes); });
}

void Device::synchronize() const {
  const Current current(*this);
  driver_.require(driver_.cuStreamSynchronize(stream_), "a kernel failed on the GPU");
}

bool Device::query(void* answer, int attribute, Address address) const {
  const Current current(*this);
  const int status = driver_.cuPointerGetAttribute(answer, attribute, address);
  if (status != cu::invalid_value) driver_.require(status, "cannot query a pointer");
  return status == cu::success;
}

std::optional<int> Device::home_of(Address address) const {
  unsigned type = 0;
  int home = 0;
  const bool is_known = query(&type, cu::pointer_memory_type, address) && type != 0;
  return is_known && query(&home, cu::pointer_device_number, address) ? std::optional(home) : std::nullopt;
}

bool Device::reaches(Address address) const {
  Address for_kernels = 0;
  return query(&for_kernels, cu::pointer_on_device, address) && for_kernels == address;
}

std::shared_ptr<void> Device::load(const Image& image) const {
  const Current current(*this);
  if (driver_.espalier_announce_ir != nullptr) driver_.espalier_announce_ir(image.llvm_ir.c_str());
  std::array<char, 2048> log{};
  std::array options{cu::jit_error_log, cu::jit_error_log_size};
  std::array values{static_cast<void*>(log.data()), std::bit_cast<void*>(log.size() - 1)};
  Handle module = nullptr;
  const int status =
      driver_.cuModuleLoadDataEx(&module, image.ptx.c_str(), options.size(), options.data(), values.data());
  driver_.require(status, fmt::format("the CUDA driver cannot load a kernel{}{}", log[0] != 0 ? ": " : "", log.data()));
  return {module, [this](Handle loaded) {
            if (is_lost()) return;
            const Current again(*this);
            driver_.cuModuleUnload(loaded);
          }};
}

Handle Device::function(Handle module, const std::string& name) const {
  const Current current(*this);
  Handle found = nullptr;
  driver_.require(driver_.cuModuleGetFunction(&found, module, name.c_str()), "cannot find the kernel " + name);
  return found;
}

} // namespace espalier::detail::gpu
