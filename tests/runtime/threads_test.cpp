// Tests which threads a caller waits for, and how many it uses. No result would show either.
#include "../../runtime/cpu_quota.hpp"
#include "../../runtime/team.hpp"

#include <doctest/doctest.h>
#include <omp.h>
#include <pthread.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>
#include <vector>

namespace {

namespace internal = espalier::detail;
using namespace std::chrono_literals;

/// The quota of a process that sees these files.
std::optional<int> quota_among(const std::map<std::string, std::string>& files) {
  std::string root = std::filesystem::temp_directory_path() / "espalier-cgroups-XXXXXX";
  REQUIRE(mkdtemp(root.data()) != nullptr);
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text << '\n';
  }
  const std::optional<int> quota = internal::processors_in_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

/// Each caller has its own record of how its teams have fared, so a new one gathers a team for sure.
void as_new_caller(const std::function<void()>& work) { std::jthread(work).join(); }

} // namespace

TEST_CASE("the quota is the tightest of a group and its ancestors, rounded up") {
  const auto quota = [](const char* own, const char* parent) {
    return quota_among({{"/proc/self/cgroup", "0::/jobs/a:b"},
                        {"/proc/self/mountinfo", "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                                 "30 25 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"},
                        {"/sys/fs/cgroup/jobs/a:b/cpu.max", own},
                        {"/sys/fs/cgroup/jobs/cpu.max", parent},
                        {"/sys/fs/cgroup/others/cpu.max", "1000 100000"}});
  };
  CHECK(quota("max 100000", "max 100000") == std::nullopt);
  CHECK(quota("250000 100000", "max 100000") == 3);
  CHECK(quota("max 100000", "200000 50000") == 4);
  CHECK(quota("800000 100000", "200000 100000") == 2);
  CHECK(quota("1000 100000", "200000 100000") == 1);
  CHECK(quota("100000 0", "nonsense") == std::nullopt);
  CHECK(quota_among({}) == std::nullopt);
}

TEST_CASE("the quota is found in a container, whose own group is the top of what is mounted") {
  CHECK(quota_among({{"/proc/self/cgroup", "0::/"},
                     {"/proc/self/mountinfo", "30 25 0:26 / /sys/fs/cgroup ro - cgroup2 cgroup rw"},
                     {"/sys/fs/cgroup/cpu.max", "150000 100000"}}) == 2);
  const auto in_version_one = [](const std::string& group, const char* quota) {
    return quota_among({{"/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:" + group + "\n0::/"},
                        {"/proc/self/mountinfo", "31 25 0:27 / /cg/set ro - cgroup cgroup rw,cpuset\n"
                                                 "32 25 0:28 /docker/1 /cg/c\\040pu ro - cgroup cgroup rw,cpu,cpuacct\n"
                                                 "33 25 0:29 / /cg/unified ro - cgroup2 cgroup2 rw"},
                        {"/cg/c pu/cpu.cfs_quota_us", quota},
                        {"/cg/c pu/cpu.cfs_period_us", "100000"},
                        {"/cg/c pu/inner/cpu.cfs_quota_us", "500000"},
                        {"/cg/c pu/inner/cpu.cfs_period_us", "100000"}});
  };
  CHECK(in_version_one("/docker/1", "300000") == 3);
  CHECK(in_version_one("/docker/1", "-1") == std::nullopt);
  CHECK(in_version_one("/docker/1/inner", "-1") == 5);
  CHECK(in_version_one("/docker/1/inner", "300000") == 3);
  CHECK(in_version_one("/docker/12", "300000") == std::nullopt);
}

TEST_CASE("a leader does its jobs without a helper that is not running, which then finds nothing to do") {
  internal::Team team(0ms);
  std::vector<int> workers;
  for (int job = 0; job < 3; ++job) {
    team.run(2, [&](int thread) {
      workers.push_back(thread);
      return workers.size() % 4 != 0;
    });
  }
  std::jthread late([&] { team.serve(1); });
  team.dismiss();
  late.join();
  CHECK(workers == std::vector(12, 0));
}

TEST_CASE("an idle helper goes to sleep, wakes for a job, and is waited for once it has a piece") {
  internal::Team team(1ms);
  std::jthread helper([&] { team.serve(1); });
  clockid_t clock{};
  REQUIRE(pthread_getcpuclockid(helper.native_handle(), &clock) == 0);
  const auto processor_time = [&] {
    timespec time{};
    clock_gettime(clock, &time);
    return std::pair(time.tv_sec, time.tv_nsec);
  };
  bool has_stopped = false;
  for (int look = 0; look < 500 && !has_stopped; ++look) {
    const auto before = processor_time();
    std::this_thread::sleep_for(20ms);
    has_stopped = processor_time() == before;
  }
  CHECK(has_stopped);
  std::atomic<bool> has_claimed = false;
  bool is_complete = false;
  team.run(2, [&](int thread) {
    if (thread == 0) {
      internal::wait_until([&] { return has_claimed.load(); });
    } else if (!has_claimed.exchange(true)) {
      std::this_thread::sleep_for(20ms);
      is_complete = true;
    }
    return false;
  });
  CHECK(is_complete);
  team.dismiss();
}

TEST_CASE(
    "each task of a series is done once, by an OpenMP thread that the job allows, and a failure ends the series") {
  const auto series = [] {
    std::vector<int> counts(50);
    std::atomic<int> strangers = 0;
    const auto jobs = [&] {
      for (int job = 0; job < 2000; ++job) {
        const int threads = 1 + (job % 4);
        internal::for_each_task(threads, 50, [&](int thread, std::int64_t task) {
          ++counts[static_cast<std::size_t>(task)];
          strangers += thread < threads && thread == omp_get_thread_num() ? 0 : 1;
        });
      }
      internal::for_each_task(4, 50, [](int, std::int64_t) { throw std::range_error("a task fails"); });
    };
    CHECK_THROWS_AS(internal::with_team(4, jobs), std::range_error);
    CHECK(counts == std::vector(50, 2000));
    CHECK(strangers == 0);
    CHECK(internal::usable_threads(5) == 5);
  };
  const std::jthread other_caller(series);
  as_new_caller(series);
}

TEST_CASE("a caller goes on alone after a team has cost it time, and a long job gets a team again") {
  as_new_caller([] {
    // A thread that is asleep at the end of a region stands for one that another process has displaced.
    static std::atomic<bool> is_displaced;
    struct sigaction displace{};
    struct sigaction before{};
    displace.sa_handler = [](int) {
      is_displaced = true;
      const timespec pause{.tv_sec = 0, .tv_nsec = 500'000'000};
      nanosleep(&pause, nullptr);
    };
    sigaction(SIGUSR1, &displace, &before);
    pthread_t helper{};
#pragma omp parallel num_threads(2) default(none) shared(helper)
    if (omp_get_thread_num() == 1) helper = pthread_self();
    internal::with_team(2, [&] {
      pthread_kill(helper, SIGUSR1);
      internal::wait_until([] { return is_displaced.load(); });
    });
    CHECK_FALSE(internal::would_gather_team());
    sigaction(SIGUSR1, &before, nullptr);
    std::atomic<bool> was_helped = false;
    internal::for_each_task(2, 10'000, [&](int thread, std::int64_t) {
      if (thread != 0) was_helped = true;
      if (!was_helped) std::this_thread::sleep_for(1ms);
    });
    CHECK(was_helped);
  });
}
