#include "random/soak.hpp"

#include "random/trial.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <system_error>

namespace random_programs {
namespace {

/// What a child tells its parent. It is shared memory, so it outlives a crash.
struct Mailbox {
  unsigned seed;
  std::array<char, 32> failure;
  std::array<char, 1 << 20> text;
};

Mailbox& mailbox() {
  static void* const memory = mmap(nullptr, sizeof(Mailbox), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  return *static_cast<Mailbox*>(memory);
}

/// Ends the process if the case takes a hundred times the usual processor time, or waits for minutes.
Verdict judge_under_watch(const Case& tested) {
  const itimerval processor_time{.it_interval = {}, .it_value = {.tv_sec = 30, .tv_usec = 0}};
  setitimer(ITIMER_PROF, &processor_time, nullptr);
  alarm(600);
  return judge(tested);
}

[[noreturn]] void be_child(const std::function<Verdict()>& work) {
  // The test framework would report the crash as its own.
  for (const int number : {SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGBUS, SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // A program that blows up must not take the machine with it.
  const rlimit memory{rlim_t{6} << 30, rlim_t{6} << 30};
  setrlimit(RLIMIT_DATA, &memory);
  try {
    const Verdict verdict = work();
    std::snprintf(mailbox().failure.data(), mailbox().failure.size(), "%s", verdict.failure.c_str());
    std::snprintf(mailbox().text.data(), mailbox().text.size(), "%s", verdict.details.c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    std::abort();
  }
  _exit(0);
}

/// The parent never runs an engine, so each child starts as a new process would.
Verdict in_child(const std::function<Verdict()>& work) {
  mailbox().failure[0] = mailbox().text[0] = 0;
  std::fflush(stdout);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) be_child(work);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {}
  if (status == 0) return {.failure = mailbox().failure.data(), .details = mailbox().text.data()};
  const int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (number == SIGPROF || number == SIGALRM) return {.failure = "time", .details = "The watchdog ended it."};
  return {.failure = "crash", .details = number != 0 ? strsignal(number) : "It exited."};
}

std::size_t count_elements(const DataSet& data) {
  std::size_t count = 0;
  for (const Input& input : data) {
    for (const std::vector<int>& row : input.rows) count += row.size();
  }
  return count;
}

void print_line(const Case& tested, const Verdict& verdict, std::clock_t ticks) {
  std::printf("seed %u %s operations %d depth %d comparisons %d elements %zu milliseconds %ld in %s\n", tested.seed,
              verdict.failure.empty() ? "passed" : verdict.failure.c_str(), count_live_operations(tested.program),
              depth_of(tested.program), verdict.comparisons, count_elements(tested.data.back()),
              ticks * 1000 / CLOCKS_PER_SEC, setups()[tested.setup].name.c_str());
  std::fflush(stdout);
}

/// Stops at the first failure, whose seed is then in the mailbox.
Verdict run_seeds(unsigned end) {
  for (unsigned& seed = mailbox().seed; seed < end; ++seed) {
    const std::clock_t start = std::clock();
    const Case tested = case_for(seed);
    Verdict verdict = judge_under_watch(tested);
    if (!verdict.failure.empty()) return verdict;
    print_line(tested, verdict, std::clock() - start);
  }
  return {};
}

/// Shrinking is far faster in one process, which keeps its compiled kernels. If that process dies, each attempt gets
/// its own.
std::string report_of(const Case& failing, const Verdict& verdict) {
  if (verdict.failure != "crash" && verdict.failure != "time") {
    const Verdict report =
        in_child([&] { return Verdict{.failure = "", .details = shrunk_report(failing, verdict, judge_under_watch)}; });
    if (report.failure.empty()) return report.details;
  }
  return shrunk_report(failing, verdict,
                       [](const Case& each) { return in_child([&] { return judge_under_watch(each); }); });
}

} // namespace

unsigned soak(unsigned first, unsigned count) {
  unsigned failures = 0;
  for (mailbox().seed = first; mailbox().seed < first + count; ++mailbox().seed) {
    const Verdict verdict = in_child([&] { return run_seeds(first + count); });
    if (verdict.failure.empty()) break;
    ++failures;
    const Case failing = case_for(mailbox().seed);
    print_line(failing, verdict, 0);
    if (std::getenv("ESPALIER_TEST_NO_SHRINK") == nullptr) std::printf("%s\n", report_of(failing, verdict).c_str());
  }
  return failures;
}

} // namespace random_programs
