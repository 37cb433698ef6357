#include "command.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

std::string for_shell(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

std::string output_of(const std::string& command) {
  std::FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) throw std::runtime_error("cannot start " + command);
  std::string output;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  if (pclose(pipe) != 0) throw std::runtime_error("this failed: " + command);
  return output;
}

TemporaryFolder::TemporaryFolder() : path(std::filesystem::temp_directory_path() / "espalier-bench-XXXXXX") {
  if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make " + path);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}
