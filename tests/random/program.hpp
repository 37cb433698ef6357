// A random program as a graph of productions, which can be built, printed, measured and made smaller.
#pragma once

#include "random/grammar.hpp"

#include <map>
#include <random>
#include <set>

namespace random_programs {

using Id = std::size_t;

struct Node {
  enum class Kind : std::uint8_t { variable, number, function, production };

  Kind kind = Kind::variable;
  const Type* type = nullptr; ///< The type of a variable or a production.
  const Production* production = nullptr;
  std::vector<Id> operands = {}; ///< A function's operands are its parameters, and then its body.
  int number = 0;
};

/// A node comes after its operands, and the first ones are the inputs. Only those that the result reaches count.
struct Program {
  std::vector<Node> nodes;
  Id result = 0;

  const Node& operator[](Id id) const { return nodes[id]; }
};

/// Random choices that are the same with every compiler and library, unlike those of the standard distributions.
class Dice {
public:
  explicit Dice(unsigned seed) : random_(seed) {}
  int below(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool percent(int chance) { return below(100) < chance; }
  template <class T> T among(const std::vector<T>& all) {
    return all[static_cast<std::size_t>(below(static_cast<int>(all.size())))];
  }

private:
  std::mt19937 random_;
};

inline constexpr int fewest_operations = 8, most_operations = 30;
inline constexpr int least_depth = 2, greatest_depth = 4;
inline constexpr double most_work_on_one_element = 100'000;

Program generate(unsigned seed);

/// `root` and what it needs, in order. A parameter that nothing uses is left out.
std::vector<Id> reached_from(const Program& program, Id root);
int count_operations(const Program& program);
/// Counts operations too, but leaves out those of which only the shape or nothing is used, as when a function ignores
/// its element.
int count_live_operations(const Program& program);
/// How deep functions, steps of loops and sides of conditions lie inside each other.
int depth_of(const Program& program);
/// For each node that the result reaches, the parameters of the functions around it that it uses.
std::map<Id, std::set<Id>> free_parameters(const Program& program);
/// Whether each variable is used only inside its function.
bool is_well_scoped(const Program& program);

/// Builds the program's result in Espalier, from a value for each input.
std::any build(const Program& program, const Values& inputs);
/// The statements of a C++ function that does the same.
std::string print(const Program& program);

struct Estimate {
  Extents result;
  double work = 0; ///< About the most elements that the interpreter computes.
};
Estimate estimate(const Program& program, const std::vector<Extents>& inputs);

} // namespace random_programs
