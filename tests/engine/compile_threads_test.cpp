// The order in which background threads serve compile requests and forks, which no result shows.
#include "../../runtime/threads.hpp"
#include "cache/compile_threads.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <semaphore>
#include <thread>
#include <vector>

using espalier::detail::Heat;

TEST_CASE("a thread for each core starts, and a free one takes the hottest job that is still wanted") {
  const auto cores = static_cast<std::ptrdiff_t>(espalier::detail::processor_count());
  const int blocker = 0;
  const int owner = 0;
  const auto idle = std::make_shared<Heat>(0);
  std::latch all_busy(cores);
  std::counting_semaphore<> freed(0);
  for (std::ptrdiff_t core = 0; core < cores; ++core)
    espalier::detail::compile_in_background({&blocker, idle, [&] { all_busy.count_down(), freed.acquire(); }});
  all_busy.wait();

  std::vector<std::size_t> order;
  std::vector<std::shared_ptr<Heat>> heats;
  for (const double seconds : {2.0, 5.0, 1.0, 3.0, 4.0}) {
    const std::size_t job = heats.size();
    espalier::detail::compile_in_background(
        {&owner, heats.emplace_back(std::make_shared<Heat>(seconds)), [&, job] { order.push_back(job); }});
  }
  *heats[2] += 10;
  heats[4].reset();
  freed.release();
  espalier::detail::wait_for_jobs(&owner);
  CHECK(order == std::vector<std::size_t>{2, 1, 3, 0});
  freed.release(cores - 1);
  espalier::detail::wait_for_jobs(&blocker);
}

TEST_CASE("compilations that overlap do not hold a fork off") {
  constexpr int most_guards = 300;
  std::atomic<int> guards = 0;
  std::atomic<bool> has_forked = false;
  // Each thread keeps its guard until the other thread has one, or cannot get one.
  const auto take_turns = [&] {
    while (!has_forked && guards < most_guards) {
      const espalier::detail::ForkGuard guard;
      usleep(5000);
      const int mine = ++guards;
      for (int wait = 0; wait < 200 && guards == mine; ++wait) usleep(1000);
    }
  };
  const std::jthread first(take_turns);
  const std::jthread second(take_turns);
  while (guards < 4) usleep(1000);
  const pid_t child = fork();
  if (child == 0) _exit(0);
  has_forked = true;
  CHECK(guards < most_guards);
  waitpid(child, nullptr, 0);
}
