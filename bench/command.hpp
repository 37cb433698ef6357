// Runs shell commands, and provides temporary folders for their files.
#pragma once

#include <string>

/// Quotes `text` so that the shell reads it as one word.
std::string for_shell(std::string_view text);
/// Returns the command's standard output. Throws if the command fails.
std::string output_of(const std::string& command);

/// The destructor removes the folder and its contents.
struct TemporaryFolder {
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path;
};
