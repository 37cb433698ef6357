// What the command is asked to do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace espalier::tree::command {

enum class Format : std::uint8_t { sexp, json, scheme };
enum class Output : std::uint8_t { source, table, dot };

struct Request {
  Format format = Format::sexp;
  bool may_be_json = false; ///< Neither an option nor the file's name says what the format is.
  bool has_lines = false;   ///< The JSON is JSON Lines.
  Output output = Output::source;
  std::vector<std::string> passes = {};
  std::vector<std::string> columns = {};
  std::string mark = {};  ///< The kind that the columns `ancestor` and `group` look for.
  std::string rules = {}; ///< The path of a file of rules, which apply before the passes.
  std::optional<std::int64_t> most_nodes = {};
};

} // namespace espalier::tree::command
