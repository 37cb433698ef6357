// Runs other programs.
#pragma once

#include <string>

/// `text` as one word of the shell.
std::string for_shell(std::string_view text);
/// Raises if the command fails.
std::string output_of(const std::string& command);
