#include "evaluate.hpp"

namespace espalier::tree {
namespace {

constexpr std::int64_t block_size = 4096;
constexpr std::uint8_t pending = 255;

using Table = Vector<Result>;
using Progress = std::tuple<Table, Index>;

/// Returns `table` with the result of one more step. `table` holds the results from step `first` on. A step whose
/// operand is outside the table, or is `pending`, is `pending` too.
Table run_step(const Steps& steps, const Combine& combine, const Table& table, const Index& first, const Index& step) {
  const auto operand = [&](const Nodes& others, const Exp<Result>& otherwise) {
    const Node other = gather_or(others, step, -1);
    return known(cond(other < 0, otherwise, gather_or(table, other - first, Result{pending, 0})));
  };
  const Known left = operand(steps.left, {});
  const Known right = operand(steps.right, gather_or(steps.own, step, Result{}));
  const Known both = combine(gather_or(steps.code, step, 0), left, right);
  return update(table, step - first,
                result({cond(max(left.type, right.type) == pending, pending, both.type), both.number}));
}

} // namespace

Vector<Result> evaluate(const Steps& steps, const Combine& combine) {
  const Index size = steps.code.size();
  const auto run_all = [&](const Table& table, const Index& first, const Values& chosen) {
    const auto next = [&](const Progress& progress) {
      const auto& [results, done] = progress;
      return Progress{run_step(steps, combine, results, first, gather_or(chosen, done, 0)), done + 1};
    };
    return std::get<0>(iterate(chosen.size(), Progress{table, 0}, next));
  };
  const auto blocks =
      from_offsets(fill(size, Exp<Result>()), min(iota((size + block_size - 1) / block_size + 1) * block_size, size));
  const Table partial = concat(imap(blocks, [&](const Index& block, const Table& table) {
    return run_all(table, block * block_size, block * block_size + iota(table.size()));
  }));
  return run_all(partial, 0, where(std::get<0>(unzip(partial)) == pending));
}

} // namespace espalier::tree
