// Compares one compiled configuration with the interpreter on a program's data sets, and shrinks what fails.
#pragma once

#include "random/execute.hpp"

namespace random_programs {

struct Setup {
  std::string name;
  es::Options options;
  const char* cpu = nullptr; ///< An older instruction set.
  int splits = 0;            ///< A `Splits`, for an engine over ranks.
};

/// The configurations that the seeds cycle through. Under MPI they are engines over ranks.
const std::vector<Setup>& setups();

struct Case {
  unsigned seed = 0;
  Program program;
  std::vector<DataSet> data;
  Layout layout = Layout::packed;
  std::size_t setup = 0;
};

Case case_for(unsigned seed);

struct Verdict {
  std::string failure; ///< Its kind, in one word. It is empty if all is well.
  std::string details;
  int comparisons = 0;
  int raising = 0;  ///< The comparisons in which both raised the same error.
  int refusals = 0; ///< The runs that the ranks refused, as they may when `small_size` is tiny.
};

Verdict judge(const Case& tested);

using Judge = std::function<Verdict(const Case&)>;

/// Shrinks a case for as long as `judge_of` finds the same kind of failure, and gives it as C++ with what went wrong.
std::string shrunk_report(Case failing, const Verdict& verdict, const Judge& judge_of);

} // namespace random_programs
