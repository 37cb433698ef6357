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
  /// Passes over array data. One inside a loop counts once.
  [[nodiscard]] int kernels() const;
  /// Arrays in memory that are neither an input nor a result.
  [[nodiscard]] int temporaries() const;
  /// The plan, a line per step, and then `not_fused`.
  [[nodiscard]] std::string text() const;
  /// Why operations are in different kernels: a sentence for each pair, with their files and lines.
  [[nodiscard]] std::vector<std::string> not_fused() const;
  /// For an engine over ranks: a sentence for each exchange between them, with its size.
  [[nodiscard]] std::vector<std::string> exchanges() const;
  /// The operations for Graphviz, with a cluster for each kernel.
  [[nodiscard]] std::string dot() const;
  /// For the CPU, one optimized module per kernel. For a GPU, one for all, whose assembly is PTX.
  [[nodiscard]] std::string llvm_ir() const;
  [[nodiscard]] std::string assembly() const;
  /// The same plan, whose code has the extents and scalars of this program compiled in, as it has after many runs.
  [[nodiscard]] Report specialized() const;

private:
  friend class Engine;
  friend class detail::Call;
  explicit Report(std::shared_ptr<const detail::Explanation> explanation);

  std::shared_ptr<const detail::Explanation> explanation_;
};

} // namespace espalier
