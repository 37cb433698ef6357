// The transport over an MPI communicator.
//
// Before they communicate, ranks join a status check, which is an all-reduce of one integer. A rank that drops its
// engine, or finalizes MPI, contributes a negative status to the others' next check, and does not wait for that until
// MPI ends. So a rank that has left makes the others raise an error, and not hang.
#include "communicator.hpp"

#include "calls.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace espalier::detail::ranks {
namespace {

// MPI counts in `int`.
constexpr std::size_t longest_message = std::size_t{1} << 30;
// Networks send about this much without waiting for the receiver.
constexpr std::size_t longest_eager_message = std::size_t{1} << 16;
constexpr std::chrono::microseconds polling_interval{200};

/// Calls `send` with the address and the length of each piece that one message can hold.
template <class Send> void in_pieces(std::span<std::byte> bytes, const Send& send) {
  for (std::size_t at = 0; at < bytes.size(); at += longest_message)
    send(bytes.data() + at, static_cast<int>(std::min(longest_message, bytes.size() - at)));
}

struct Channel {
  MPI_Comm communicator = MPI_COMM_NULL;
  int rank = 0;
  std::int64_t status = 0; ///< The status in the check that is under way. A rank that leaves gives -1 minus its number.
  MPI_Request status_check = MPI_REQUEST_NULL;
  std::optional<int> gone = std::nullopt; ///< A rank that has left.
  bool is_dropped = false;

  // The caller of these must hold the MPI lock.
  void start_check(std::int64_t own) {
    status = own;
    MPI_Iallreduce(MPI_IN_PLACE, &status, 1, MPI_INT64_T, MPI_MIN, communicator, &status_check);
  }
  void leave() {
    if (!gone) start_check(-1 - *(gone = rank));
  }
};

/// All channels that MPI may still use. The list is never destroyed, since `MPI_Finalize` may come at any time during
/// `exit`. The MPI lock guards it.
class Channels {
public:
  static Channels& instance() {
    static auto* const channels = new Channels;
    return *channels;
  }

  Channel& open(MPI_Comm communicator) {
    Channel channel;
    start_and_wait([&](MPI_Request* request) { MPI_Comm_idup(communicator, &channel.communicator, request); });
    const std::unique_lock lock = lock_mpi_checked();
    MPI_Comm_set_errhandler(channel.communicator, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(channel.communicator, &channel.rank);
    all_.remove_if([](Channel& old) {
      const bool is_over = old.is_dropped && old.gone && have_finished({&old.status_check, 1});
      if (is_over) MPI_Comm_free(&old.communicator);
      return is_over;
    });
    return all_.emplace_back(channel);
  }

  static void drop(Channel& channel) {
    if (is_forked_from_rank()) return;
    const std::unique_lock lock = lock_mpi();
    channel.is_dropped = true;
    if (obstacle_to_mpi() == nullptr) channel.leave();
  }

private:
  // `MPI_Finalize` first deletes the attributes of `MPI_COMM_SELF`, which calls `close_all`. No other thread may be in
  // MPI then, so the callback takes no lock.
  Channels() {
    const auto close_all = [](MPI_Comm, int, void* self, void*) {
      Channels& channels = *static_cast<Channels*>(self);
      if (is_forked_from_rank()) return MPI_SUCCESS;
      for (Channel& channel : channels.all_) channel.leave();
      for (Channel& channel : channels.all_) MPI_Wait(&channel.status_check, MPI_STATUS_IGNORE);
      return MPI_SUCCESS;
    };
    const std::unique_lock lock = lock_mpi_checked();
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_all, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, this);
  }

  std::list<Channel> all_;
};

class MpiTransport final : public Transport {
public:
  explicit MpiTransport(MPI_Comm communicator) : channel_(Channels::instance().open(communicator)) {}
  ~MpiTransport() override { Channels::drop(channel_); }

  [[nodiscard]] int rank() const override { return channel_.rank; }

  void require_callable() const override {
    if (const char* obstacle = obstacle_to_mpi()) throw DistributionError(obstacle);
  }

  void require_all_present() const override {
    if (channel_.gone)
      throw DistributionError(fmt::format(
          "rank {} has ended, or has dropped this engine; all ranks must run the same programs", *channel_.gone));
  }

  std::int64_t least(std::int64_t own) override {
    require_all_present();
    {
      const std::unique_lock lock = lock_mpi_checked();
      channel_.start_check(own);
    }
    wait_for_requests({&channel_.status_check, 1});
    if (channel_.status < 0) channel_.gone = static_cast<int>(-1 - channel_.status);
    require_all_present();
    return channel_.status;
  }

  void broadcast(std::span<std::byte> bytes, int root) override {
    in_pieces(bytes, [&](void* piece, int length) {
      start_and_wait(
          [&](MPI_Request* request) { MPI_Ibcast(piece, length, MPI_BYTE, root, channel_.communicator, request); });
    });
  }

  void gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const auto length = static_cast<int>(own.size());
    start_and_wait([&](MPI_Request* request) {
      MPI_Iallgather(own.data(), length, MPI_BYTE, all.data(), length, MPI_BYTE, channel_.communicator, request);
    });
  }

  void trade(std::span<const std::int64_t> to, std::span<std::int64_t> from) override {
    start_and_wait([&](MPI_Request* request) {
      MPI_Ialltoall(to.data(), 1, MPI_INT64_T, from.data(), 1, MPI_INT64_T, channel_.communicator, request);
    });
  }

  void start(std::span<const Message> sent, std::span<const Message> received) override {
    const std::unique_lock lock = lock_mpi_checked();
    requests_.clear();
    for (const Message& message : received) {
      in_pieces(message.bytes, [&](void* piece, int length) {
        MPI_Irecv(piece, length, MPI_BYTE, message.peer, 0, channel_.communicator, &requests_.emplace_back());
      });
    }
    for (const Message& message : sent) {
      in_pieces(message.bytes, [&](void* piece, int length) {
        MPI_Isend(piece, length, MPI_BYTE, message.peer, 0, channel_.communicator, &requests_.emplace_back());
      });
    }
    const auto is_long = [](const Message& message) { return message.bytes.size() > longest_eager_message; };
    const bool has_long = std::ranges::any_of(sent, is_long) || std::ranges::any_of(received, is_long);
    if (!have_finished(requests_) && has_long && mpi_allows_threads()) start_polling();
  }

  void wait() override {
    poller_ = {};
    wait_for_requests(requests_);
  }

private:
  /// Returns whether polling can stop. It never throws, because nothing on the polling thread could handle an error.
  bool poll() {
    const std::unique_lock lock = lock_mpi();
    return obstacle_to_mpi() != nullptr || have_finished(requests_);
  }

  // Messages make progress only inside MPI's calls, so a second thread polls while the run's own thread computes.
  void start_polling() {
    try {
      poller_ = std::jthread([this](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any pause;
        while (!pause.wait_for(lock, stop, polling_interval, [&] { return stop.stop_requested(); }) && !poll()) {}
      });
    } catch (const std::system_error&) {
      poller_ = {}; // Without a polling thread, the messages make progress in `wait`.
    }
  }

  Channel& channel_;
  std::vector<MPI_Request> requests_;
  std::jthread poller_;
};

} // namespace

std::unique_ptr<Transport> transport_over(MPI_Comm communicator) {
  return std::make_unique<MpiTransport>(communicator);
}

} // namespace espalier::detail::ranks
