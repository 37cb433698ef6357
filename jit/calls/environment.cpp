// The environment variables that set options.
#include "calls/runner.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <limits>

namespace espalier {
namespace detail {
namespace {

std::optional<std::string_view> setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string_view>(value) : std::nullopt;
}

template <class T>
void read_choice(const char* name, std::initializer_list<std::pair<std::string_view, T>> choices, T& chosen) {
  const std::optional<std::string_view> text = setting(name);
  if (!text) return;
  std::vector<std::string_view> words;
  for (const auto& [word, value] : choices) {
    if (word == *text) {
      chosen = value;
      return;
    }
    words.push_back(word);
  }
  throw FormatError(fmt::format("{} is \"{}\", but must be one of: {}", name, *text, fmt::join(words, ", ")));
}

void read_number(const char* name, int most, int& chosen) {
  const std::optional<std::string_view> text = setting(name);
  if (!text) return;
  const char* end = std::to_address(text->end());
  const auto [stop, error] = std::from_chars(std::to_address(text->begin()), end, chosen);
  if (error != std::errc{} || stop != end || chosen < 0 || chosen > most)
    throw FormatError(fmt::format("{} is \"{}\", but must be a number from 0 to {}", name, *text, most));
}

void read_switch(const char* name, bool& chosen) {
  read_choice<bool>(name, {{"1", true}, {"0", false}, {"true", true}, {"false", false}, {"on", true}, {"off", false}},
                    chosen);
}

} // namespace

std::string chosen_instruction_set() { return std::string(setting("ESPALIER_CPU").value_or("")); }

} // namespace detail

Options options_from_environment() {
  Options options;
  detail::read_choice<Target>("ESPALIER_TARGET",
                              {{"cpu", Target::cpu},
                               {"cuda", Target::cuda},
                               {"automatic", Target::automatic},
                               {"interpreter", Target::interpreter}},
                              options.target);
  detail::read_choice<NestedWork>("ESPALIER_NESTED_WORK",
                                  {{"automatic", NestedWork::automatic},
                                   {"flatten", NestedWork::flatten},
                                   {"per_element", NestedWork::per_element}},
                                  options.nested_work);
  detail::read_switch("ESPALIER_FUSE", options.fuse);
  detail::read_switch("ESPALIER_SPECIALIZE", options.specialize);
  detail::read_switch("ESPALIER_DISK_CACHE", options.disk_cache);
  detail::read_switch("ESPALIER_PROFILE", options.profile);
  options.cache_dir = detail::setting("ESPALIER_CACHE_DIR").value_or("");
  detail::read_number("ESPALIER_THREADS", detail::most_threads, options.threads);
  detail::read_number("ESPALIER_DEVICE", std::numeric_limits<int>::max(), options.device);
  return options;
}

} // namespace espalier
