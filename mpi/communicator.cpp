// A rank that drops its engine, or finalizes MPI, answers the others' next question with a farewell. It does not wait
// for them until MPI ends. So a rank that has gone another way makes them raise an error, and not hang.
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
  std::int64_t answer = 0; ///< To the question that is under way. A farewell is negative, and names its rank.
  MPI_Request question = MPI_REQUEST_NULL;
  std::optional<int> gone = std::nullopt; ///< A rank that has left.
  bool is_dropped = false;

  // The caller of these must have the turn at MPI.
  void ask(std::int64_t own) {
    answer = own;
    MPI_Iallreduce(MPI_IN_PLACE, &answer, 1, MPI_INT64_T, MPI_MIN, communicator, &question);
  }
  void leave() {
    if (!gone) ask(-1 - *(gone = rank));
  }
};

/// All channels that MPI may still use. It is never destroyed, since `MPI_Finalize` may come at any time during `exit`.
/// Only the thread that has the turn at MPI touches the list.
class Channels {
public:
  static Channels& instance() {
    static auto* const channels = new Channels;
    return *channels;
  }

  Channel& open(MPI_Comm communicator) {
    Channel channel;
    complete_in_turns([&](MPI_Request* request) { MPI_Comm_idup(communicator, &channel.communicator, request); });
    const std::unique_lock turn = checked_mpi_turn();
    MPI_Comm_set_errhandler(channel.communicator, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(channel.communicator, &channel.rank);
    all_.remove_if([](Channel& old) {
      const bool is_over = old.is_dropped && old.gone && have_finished({&old.question, 1});
      if (is_over) MPI_Comm_free(&old.communicator);
      return is_over;
    });
    return all_.emplace_back(channel);
  }

  static void drop(Channel& channel) {
    if (is_forked_from_rank()) return;
    const std::unique_lock turn = mpi_turn();
    channel.is_dropped = true;
    if (obstacle_to_mpi() == nullptr) channel.leave();
  }

private:
  // `MPI_Finalize` first deletes the attributes of `MPI_COMM_SELF`. No other thread may be in MPI then, so this takes
  // no turn.
  Channels() {
    const auto close_all = [](MPI_Comm, int, void* self, void*) {
      Channels& channels = *static_cast<Channels*>(self);
      if (is_forked_from_rank()) return MPI_SUCCESS;
      for (Channel& channel : channels.all_) channel.leave();
      for (Channel& channel : channels.all_) MPI_Wait(&channel.question, MPI_STATUS_IGNORE);
      return MPI_SUCCESS;
    };
    const std::unique_lock turn = checked_mpi_turn();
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
      const std::unique_lock turn = checked_mpi_turn();
      channel_.ask(own);
    }
    wait_in_turns({&channel_.question, 1});
    if (channel_.answer < 0) channel_.gone = static_cast<int>(-1 - channel_.answer);
    require_all_present();
    return channel_.answer;
  }

  void broadcast(std::span<std::byte> bytes, int root) override {
    in_pieces(bytes, [&](void* piece, int length) {
      complete_in_turns(
          [&](MPI_Request* request) { MPI_Ibcast(piece, length, MPI_BYTE, root, channel_.communicator, request); });
    });
  }

  void gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const auto length = static_cast<int>(own.size());
    complete_in_turns([&](MPI_Request* request) {
      MPI_Iallgather(own.data(), length, MPI_BYTE, all.data(), length, MPI_BYTE, channel_.communicator, request);
    });
  }

  void trade(std::span<const std::int64_t> to, std::span<std::int64_t> from) override {
    complete_in_turns([&](MPI_Request* request) {
      MPI_Ialltoall(to.data(), 1, MPI_INT64_T, from.data(), 1, MPI_INT64_T, channel_.communicator, request);
    });
  }

  void start(std::span<const Message> sent, std::span<const Message> received) override {
    const std::unique_lock turn = checked_mpi_turn();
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
    wait_in_turns(requests_);
  }

private:
  /// Says whether there is nothing more to poll for. This thread has nobody to raise an error to.
  bool poll() {
    const std::unique_lock turn = mpi_turn();
    return obstacle_to_mpi() != nullptr || have_finished(requests_);
  }

  // Messages advance only within MPI's calls, so a thread makes one now and then while the run's own thread computes.
  void start_polling() {
    try {
      poller_ = std::jthread([this](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any pause;
        while (!pause.wait_for(lock, stop, polling_interval, [&] { return stop.stop_requested(); }) && !poll()) {}
      });
    } catch (const std::system_error&) {
      poller_ = {}; // They then advance in `wait`.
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
