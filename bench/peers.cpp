#include "peers.hpp"

#include "baselines.hpp"
#include "command.hpp"

#include <fmt/format.h>

#include <iterator>
#include <sstream>

std::map<std::string, Timing> time_peers(const std::string& workload, const Program& ours) {
  const TemporaryFolder folder;
  ours.save(folder.path);
  std::istringstream lines(
      output_of(fmt::format("python3 -B {} {} {} {} {}", for_shell(SOURCE_FOLDER "/bench/peers/measure.py"), workload,
                            for_shell(folder.path), timed_baselines().threads(), for_shell(CPP_PEERS))));
  std::map<std::string, Timing> timings;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string peer;
    words >> peer;
    timings[peer] = timing_of({std::istream_iterator<double>(words), {}});
  }
  return timings;
}
