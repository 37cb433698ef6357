#include "ir/order.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>
#include <queue>
#include <set>

namespace espalier::detail::ir {
namespace {

struct Task {
  Id id = 0;
  Ids needs;
  std::vector<std::size_t> followers = {};
  std::size_t waiting_for = 0;
};

/// Lists the tasks in depth-first order, which keeps few arrays alive at once.
std::vector<Task> gather_tasks(const Program& program, const Ids& roots, const std::function<bool(Id)>& available) {
  std::vector<Task> tasks;
  std::unordered_map<Id, std::size_t> places;
  std::vector<std::pair<Task, std::size_t>> stack;
  const auto enter = [&](Id id) {
    if (!places.contains(id) && !available(id))
      stack.emplace_back(Task{.id = id, .needs = prerequisites(program, id)}, 0);
  };
  for (const Id root : roots) {
    for (enter(root); !stack.empty();) {
      auto& [task, next] = stack.back();
      if (next < task.needs.size()) {
        enter(task.needs[next++]);
        continue;
      }
      for (const Id need : task.needs) {
        const auto found = places.find(need);
        if (found == places.end()) continue;
        tasks[found->second].followers.push_back(tasks.size());
        ++task.waiting_for;
      }
      places.emplace(task.id, tasks.size());
      tasks.push_back(std::move(task));
      stack.pop_back();
    }
  }
  return tasks;
}

} // namespace

Ids prerequisites(const Program& program, Id id) {
  const Instruction& instruction = program[id];
  if (!is_loop(instruction.code)) return instruction.operands;
  const Loop loop = instruction.as<Loop>();
  return join(join({loop.guard, loop.enter}, loop.init), invariants(program, join({loop.test}, loop.next), loop.state));
}

Ordering order_instructions(const Program& program, const Ids& roots, const std::function<bool(Id)>& available,
                            const std::function<Ids(Id)>& overwrites) {
  std::vector<Task> tasks = gather_tasks(program, roots, available);
  std::unordered_map<Id, std::size_t> uses;
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t k = 0; k < tasks.size(); ++k) {
    for (const Id need : tasks[k].needs) ++uses[need];
    if (tasks[k].waiting_for == 0) ready.push(k);
  }
  const auto is_clear = [&](std::size_t k) {
    // A launch may have several uses of its own.
    const bool is_launch = program[tasks[k].id].code == Code::launch;
    return std::ranges::all_of(overwrites(tasks[k].id), [&](Id array) {
      return std::cmp_less_equal(uses[array], is_launch ? std::ranges::count(tasks[k].needs, array) : 1);
    });
  };
  Ordering result;
  const auto run = [&](std::size_t k) {
    result.order.push_back(tasks[k].id);
    for (const Id need : tasks[k].needs) --uses[need];
    for (const std::size_t follower : tasks[k].followers) {
      if (--tasks[follower].waiting_for == 0) ready.push(follower);
    }
  };
  for (std::set<std::size_t> held; !ready.empty() || !held.empty();) {
    if (ready.empty()) {
      auto next = std::ranges::find_if(held, is_clear);
      if (next == held.end()) {
        result.in_place = false;
        next = held.begin();
      }
      run(held.extract(next).value());
      continue;
    }
    const std::size_t k = ready.top();
    ready.pop();
    if (is_clear(k)) {
      run(k);
    } else {
      held.insert(k);
    }
  }
  return result;
}

Ids written_in_kernel_loop(const Program& program, Id id) {
  if (program[id].code == Code::scatter) return arrays_of(program[id].as<Operation>());
  Ids arrays = program[id].code == Code::kernel_loop ? program[id].as<Loop>().init : Ids{};
  std::erase_if(arrays, [&](Id init) { return program[init].rank == no_rank; });
  return arrays;
}

} // namespace espalier::detail::ir
