// A rank that drops its engine, or finalizes MPI, answers the others' next question with a farewell. It does not wait
// for them until MPI ends. So a rank that has gone another way makes them raise an error, and not hang.
#include "communicator.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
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

bool is_finalized() {
  int answer = 0;
  MPI_Finalized(&answer);
  return answer != 0;
}

int thread_level() {
  int level = 0;
  MPI_Query_thread(&level);
  return level;
}

bool may_call_from_this_thread() {
  int is_main = 0;
  MPI_Is_thread_main(&is_main);
  return thread_level() >= MPI_THREAD_SERIALIZED || is_main != 0;
}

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

  void ask(std::int64_t own) {
    answer = own;
    MPI_Iallreduce(MPI_IN_PLACE, &answer, 1, MPI_INT64_T, MPI_MIN, communicator, &question);
  }
  void leave() {
    if (!gone) ask(-1 - *(gone = rank));
  }
};

/// All channels that MPI may still use. It is never destroyed, since `MPI_Finalize` may come at any time during `exit`.
class Channels {
public:
  static Channels& instance() {
    static auto* const channels = new Channels;
    return *channels;
  }

  Channel& open(MPI_Comm communicator) {
    Channel channel;
    MPI_Comm_dup(communicator, &channel.communicator);
    MPI_Comm_set_errhandler(channel.communicator, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(channel.communicator, &channel.rank);
    const std::scoped_lock lock(mutex_);
    all_.remove_if([](Channel& old) {
      int is_over = 0;
      if (old.is_dropped && old.gone) MPI_Test(&old.question, &is_over, MPI_STATUS_IGNORE);
      if (is_over != 0) MPI_Comm_free(&old.communicator);
      return is_over != 0;
    });
    return all_.emplace_back(channel);
  }

  void drop(Channel& channel) {
    const std::scoped_lock lock(mutex_);
    channel.is_dropped = true;
    if (!is_finalized() && may_call_from_this_thread()) channel.leave();
  }

private:
  // `MPI_Finalize` first deletes the attributes of `MPI_COMM_SELF`.
  Channels() {
    const auto close_all = [](MPI_Comm, int, void* self, void*) {
      Channels& channels = *static_cast<Channels*>(self);
      const std::scoped_lock lock(channels.mutex_);
      for (Channel& channel : channels.all_) channel.leave();
      for (Channel& channel : channels.all_) MPI_Wait(&channel.question, MPI_STATUS_IGNORE);
      return MPI_SUCCESS;
    };
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_all, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, this);
  }

  std::mutex mutex_;
  std::list<Channel> all_;
};

class MpiTransport final : public Transport {
public:
  explicit MpiTransport(MPI_Comm communicator) : channel_(Channels::instance().open(communicator)) {}
  ~MpiTransport() override { Channels::instance().drop(channel_); }

  [[nodiscard]] int rank() const override { return channel_.rank; }

  void require_usable() const override {
    if (is_finalized()) throw DistributionError("MPI has been finalized");
    if (!may_call_from_this_thread())
      throw DistributionError(
          "only MPI's main thread can use this engine; ask MPI_Init_thread for MPI_THREAD_SERIALIZED");
    require_all_present();
  }

  std::int64_t least(std::int64_t own) override {
    require_all_present();
    channel_.ask(own);
    MPI_Wait(&channel_.question, MPI_STATUS_IGNORE);
    if (channel_.answer < 0) channel_.gone = static_cast<int>(-1 - channel_.answer);
    require_all_present();
    return channel_.answer;
  }

  void broadcast(std::span<std::byte> bytes, int root) override {
    in_pieces(bytes, [&](void* piece, int length) { MPI_Bcast(piece, length, MPI_BYTE, root, channel_.communicator); });
  }

  void gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const auto length = static_cast<int>(own.size());
    MPI_Allgather(own.data(), length, MPI_BYTE, all.data(), length, MPI_BYTE, channel_.communicator);
  }

  void trade(std::span<const std::int64_t> to, std::span<std::int64_t> from) override {
    MPI_Alltoall(to.data(), 1, MPI_INT64_T, from.data(), 1, MPI_INT64_T, channel_.communicator);
  }

  void start(std::span<const Message> sent, std::span<const Message> received) override {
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
    if (!advance() && has_long && thread_level() >= MPI_THREAD_SERIALIZED) start_polling();
  }

  void wait() override {
    poller_ = {};
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  }

private:
  /// Gives whether all messages have arrived.
  bool advance() {
    int are_done = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &are_done, MPI_STATUSES_IGNORE);
    return are_done != 0;
  }

  // Messages advance only within MPI's calls, so a thread makes one now and then while the run's own thread computes.
  void start_polling() {
    try {
      poller_ = std::jthread([this](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any pause;
        while (!pause.wait_for(lock, stop, polling_interval, [&] { return stop.stop_requested(); }) && !advance()) {}
      });
    } catch (const std::system_error&) {
      poller_ = {}; // They then advance in `wait`.
    }
  }

  void require_all_present() const {
    if (channel_.gone)
      throw DistributionError(fmt::format(
          "rank {} has ended, or has dropped this engine; all ranks must run the same programs", *channel_.gone));
  }

  Channel& channel_;
  std::vector<MPI_Request> requests_;
  std::jthread poller_;
};

} // namespace

void start_mpi() {
  if (is_finalized()) throw DistributionError("mpi::engine: MPI has been finalized");
  int state = 0;
  MPI_Initialized(&state);
  if (state != 0) return;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &state);
  std::ignore = std::atexit([] {
    if (!is_finalized()) MPI_Finalize();
  });
}

std::unique_ptr<Transport> transport_over(MPI_Comm communicator) {
  return std::make_unique<MpiTransport>(communicator);
}

} // namespace espalier::detail::ranks
