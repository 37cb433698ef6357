// Runs other programs, and gives them a place for their files.
#pragma once

#include <string>

/// `text` as one word of the shell.
std::string for_shell(std::string_view text);
/// Raises if the command fails.
std::string output_of(const std::string& command);

/// It is removed with all that it holds.
struct TemporaryFolder {
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path;
};
