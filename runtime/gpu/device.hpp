// A GPU, as all engines of a process share it: its primary context, one stream and one pool of memory. Any thread may
// call it, and finds its own current context unchanged afterward.
//
// `cudaDeviceReset` destroys the context and every handle in it. The `Device` is then lost, and `open` gives a new one.
#pragma once

#include "gpu/driver.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace espalier::detail::gpu {

inline constexpr int oldest_capability = 75;

/// Compiled kernels, not yet loaded.
struct Image {
  std::string ptx;
  std::string llvm_ir; ///< What `ptx` was made from, without libdevice.
};

class Device {
public:
  /// The GPU with this number, of the driver that `ESPALIER_CUDA_DRIVER` names or of the system's. Raises
  /// `DeviceError`.
  static const Device& open(int number);
  /// As above, but gives null where that would raise.
  static const Device* try_open(int number);

  [[nodiscard]] int number() const { return number_; }
  /// A lost device may only be asked to free memory and to unload modules.
  [[nodiscard]] bool is_lost() const noexcept;
  /// While one of these lives, the device cannot be reset, so `is_lost` need not ask the driver.
  class InUse {
  public:
    explicit InUse(const Device& device) : device_(device) { ++device_.users_; }
    InUse(const InUse&) = delete;
    InUse& operator=(const InUse&) = delete;
    ~InUse() { --device_.users_; }

  private:
    const Device& device_;
  };

  /// The compute capability: ten times the major version, plus the minor.
  [[nodiscard]] int capability() const { return capability_; }

  // These are queued on the stream, and raise `DeviceError` or `MemoryError`.
  [[nodiscard]] Address allocate(std::size_t bytes) const;
  void free(Address address) const noexcept;
  void clear(Address address, std::size_t bytes) const;
  void upload(Address to, const void* from, std::size_t bytes) const;
  /// The rows start `pitch` bytes apart on both sides, and must not overlap. What lies between them is not touched.
  void upload_rows(Address to, const std::byte* from, std::size_t row_bytes, std::size_t rows, std::size_t pitch) const;
  void copy(Address to, Address from, std::size_t bytes) const;
  void start_download(void* to, Address from, std::size_t bytes) const;
  void launch(Handle function, std::int64_t blocks, int threads, std::span<std::uint64_t> words) const;

  // These wait until all queued work is done.
  struct Piece {
    void* to = nullptr;
    Address from = 0;
    std::size_t bytes = 0;
  };
  /// Downloads a few words from each of several places, and waits only once.
  void fetch(std::initializer_list<Piece> pieces) const;
  void synchronize() const;

  /// Host memory that the GPU reads and writes directly, and that the caller has to itself while it holds `lock`.
  struct Pinned {
    std::unique_lock<std::mutex> lock;
    std::span<std::byte> bytes;
  };
  /// The memory through which large copies pass.
  [[nodiscard]] Pinned staging() const;

  /// The number of the GPU for which the memory at `address` was allocated or registered, if there is one.
  [[nodiscard]] std::optional<int> home_of(Address address) const;
  /// Whether this GPU's kernels can use `address` as it is.
  [[nodiscard]] bool reaches(Address address) const;

  /// The module is unloaded with the last copy of the result.
  [[nodiscard]] std::shared_ptr<void> load(const Image& image) const;
  [[nodiscard]] Handle function(Handle module, const std::string& name) const;

private:
  class Current;
  /// It is allocated on first use.
  struct PinnedArea {
    std::mutex mutex;
    void* memory = nullptr;
  };

  Device(const std::string& library, int number);
  void take_over_from(const Device& lost) const;
  [[nodiscard]] std::uint64_t buffer_id(Address address) const noexcept;
  /// Gives false if the driver does not know the address.
  bool query(void* answer, int attribute, Address address) const;
  [[nodiscard]] Pinned claim(PinnedArea& area, std::size_t bytes) const;
  [[nodiscard]] int find_device() const;
  void create_pool(int device);

  Driver driver_;
  int number_;
  int capability_ = 0;
  std::size_t largest_pitch_ = 0, memory_bytes_ = 0;
  mutable PinnedArea staging_, mailbox_;
  Handle context_ = nullptr, stream_ = nullptr;
  Handle pool_ = nullptr; ///< Null on the few devices that have no pools.
  /// An allocation that a reset destroys. The context may keep its handle, but no allocation gets the same id again.
  Address witness_ = 0;
  std::uint64_t witness_id_ = 0;
  mutable std::atomic<int> users_ = 0;
  // A pool outlives a reset, so its memory must be freed in the next context.
  mutable std::mutex succession_;
  mutable const Device* successor_ = nullptr;
  mutable std::vector<Address> orphans_;
};

} // namespace espalier::detail::gpu
