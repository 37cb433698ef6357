// Writes the PTX of some programs, for sizes that fill a GPU, to a folder: write_ptx FOLDER
#include "../../bench/gpu/programs.hpp"

#include <filesystem>
#include <fstream>

int main(int count, char** arguments) {
  using namespace gpu_programs;
  if (count != 2) return 2;
  const es::Engine gpu({.target = es::Target::cuda, .disk_cache = false});
  const auto write = [&](const std::string& name, const auto& program) {
    std::ofstream(std::filesystem::path(arguments[1]) / (name + ".ptx")) << gpu.explain(program).assembly();
  };
  constexpr std::int64_t side = 4096;
  const std::vector<float> float_data(side * side);
  const std::vector<std::int32_t> int_data(float_data.size());
  const std::vector<std::int64_t> offset_data(float_data.size() / 16);
  const Floats floats = es::borrow(float_data);
  const Ints ints = es::borrow(int_data);
  const Grid grid = es::borrow(float_data, {side, side});
  write("jacobi", jacobi(grid));
  write("jacobi_gradient", jacobi_gradient(grid));
  write("product", product(grid, es::borrow(float_data, {side, side})));
  write("product_gradient", product_gradient(grid, es::borrow(float_data, {side, side})));
  write("drawdowns", drawdowns(floats, es::borrow(offset_data)));
  write("rewriting", folded_sums(ints));
  write("column_scan", column_scan(grid));
  write("largest_at", largest_at(ints, floats));
  write("sums_by_key", sums_by_key(ints, floats));
  write("gather", es::gather(floats, ints));
  write("histogram", es::histogram(ints, 256));
  write("sort", es::sort(floats));
}
