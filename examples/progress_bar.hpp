// Runs an example with a progress bar on the terminal. Ctrl-C cancels it between two steps.
#pragma once

#include <espalier/espalier.hpp>

#include <chrono>
#include <csignal>
#include <iostream>
#include <unistd.h>

namespace es = espalier;

inline volatile std::sig_atomic_t is_interrupted = 0;

inline bool show_progress(const es::Progress& progress) {
  static std::chrono::steady_clock::time_point last_drawn;
  const auto now = std::chrono::steady_clock::now();
  if (isatty(STDERR_FILENO) != 0 && now - last_drawn > std::chrono::milliseconds(50)) {
    last_drawn = now;
    constexpr std::size_t width = 40;
    const std::size_t done = progress.limit ? width * progress.steps / *progress.limit : 0;
    // The cursor goes back to the start, so that the next line of output takes the bar's place.
    std::cerr << '[' << std::string(done, '#') << std::string(width - done, ' ') << "] step " << progress.steps
              << "\033[K\r";
  }
  return is_interrupted == 0;
}

/// Clears the bar, for a line of output.
inline std::ostream& say() { return std::cout << (isatty(STDOUT_FILENO) != 0 ? "\033[K" : ""); }

/// Returns the exit status. `example` takes an engine, and returns whether its results were right.
template <class Example> int with_progress_bar(Example example) {
  std::signal(SIGINT, [](int) { is_interrupted = 1; });
  es::Options options = es::default_engine().options();
  options.progress = show_progress;
  try {
    return example(es::Engine(options)) ? 0 : 1;
  } catch (const es::CanceledError& error) {
    say() << error.what() << '\n';
    return 130;
  }
}
