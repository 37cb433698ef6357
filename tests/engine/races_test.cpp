// Threads that share an engine while its code is replaced. `./dev races` runs this under ThreadSanitizer.
#include "support/configurations.hpp"

#include <atomic>
#include <thread>

TEST_CASE("eight threads share an engine while versions are swapped in and dropped") {
  // A launch stays on its thread, because the sanitizer cannot see how OpenMP orders a team.
  const es::Engine engine({.threads = 1, .cache_bytes = 1 << 16, .specialize_after = 0});
  const auto row_sums = engine.compile([](es::Array<int> m, es::Exp<int> by) { return es::sum(m * by, es::Axis{-1}); });
  const Ints ones(6000, 1);
  std::atomic<int> wrong = 0;
  const auto work = [&](int thread) {
    for (int round = 0; round < 240; ++round) {
      const int width = 1 + (((round / 12) + (thread / 4)) % 20);
      const Longs shape = thread % 2 == 0 ? Longs{300, width} : Longs{100, 3, width};
      const auto data = std::span(ones).first(300 * static_cast<std::size_t>(width));
      wrong += row_sums(es::borrow(data, shape), 2).to_vector() == Ints(300, 2 * width) ? 0 : 1;
      wrong += engine.run(es::sum(es::borrow(data) + thread)) == 300 * width * (1 + thread) ? 0 : 1;
      if (round % 12 == 5 + (thread % 2)) engine.wait_idle();
      if (round % 100 == thread) engine.clear_cache();
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread) threads.emplace_back(work, thread);
  threads.clear();
  CHECK(wrong == 0);
  CHECK(engine.stats().specializations >= 20);
}
