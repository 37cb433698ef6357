// What `explain` tells about a program.
#pragma once

#include <espalier/options.hpp>

#include <memory>
#include <string>
#include <vector>

namespace espalier {
namespace detail {
class Call;
struct Explanation;
} // namespace detail

class Report {
public:
  Report(const Report& other);
  Report& operator=(const Report& other);
  ~Report();

  /// Where the program would run, and why.
  [[nodiscard]] Target target() const;
  [[nodiscard]] std::string reason() const;
  /// The number of passes over array data. A kernel inside a loop counts once.
  [[nodiscard]] int kernels() const;
  /// The number of arrays in memory that are neither an input nor a result.
  [[nodiscard]] int temporaries() const;
  /// The plan, with one line for each step, followed by `not_fused`.
  [[nodiscard]] std::string text() const;
  /// Why operations are in different kernels: a sentence for each pair, with their files and lines.
  [[nodiscard]] std::vector<std::string> not_fused() const;
  /// For an engine over ranks: a sentence for each exchange between them, with its size.
  [[nodiscard]] std::vector<std::string> exchanges() const;
  /// The graph of operations in Graphviz's format, with a box around each kernel.
  [[nodiscard]] std::string dot() const;
  /// For the CPU there is one optimized module for each kernel. For a GPU there is one module for all kernels, whose
  /// assembly is PTX.
  [[nodiscard]] std::string llvm_ir() const;
  [[nodiscard]] std::string assembly() const;
  /// The report for the same plan after specialization, when the program's extents and scalars are compiled into its
  /// code.
  [[nodiscard]] Report specialized() const;

private:
  friend class Engine;
  friend class detail::Call;
  explicit Report(std::shared_ptr<const detail::Explanation> explanation);

  std::shared_ptr<const detail::Explanation> explanation_;
};

} // namespace espalier
