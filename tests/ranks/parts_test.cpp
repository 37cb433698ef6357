// How data reaches the ranks, and comes back.
#include "ranks/engines.hpp"

#include <filesystem>
#include <fstream>
#include <sched.h>

namespace {

struct Sample {
  double weight;
  std::int8_t kind;
};
ESPALIER_STRUCT(Sample, weight, kind);

/// A file of the 7 x 3 numbers `10 * row + column`. Each rank has its own copy.
std::string npy_file(bool is_fortran, bool is_big_endian) {
  std::string header = std::string("{'descr': '") + (is_big_endian ? '>' : '<') +
                       "i2', 'fortran_order': " + (is_fortran ? "True" : "False") + ", 'shape': (7, 3), }";
  header.resize(117, ' ');
  const std::string path = std::filesystem::path(std::getenv("XDG_CACHE_HOME")) / "slabs.npy";
  std::ofstream file(path, std::ios::binary);
  file << std::string("\x93NUMPY\1\0\x76\0", 10) << header << '\n';
  for (int k = 0; k < 21; ++k) {
    const auto value = static_cast<char>(is_fortran ? (k % 7 * 10) + (k / 7) : (k / 3 * 10) + (k % 3));
    file << (is_big_endian ? '\0' : value) << (is_big_endian ? value : '\0');
  }
  return path;
}

} // namespace

TEST_CASE("parts of any sizes make one tensor, and are not copied") {
  const auto rows_before = [](int rank) { return 10 * rank * (rank - 1); }; // Rank 0 has none.
  const int total = rows_before(last_rank() + 1);
  const Ints own = listed(2 * 20 * my_rank(), [&](int k) { return (2 * rows_before(my_rank())) + k; });
  const auto tensor = es::mpi::from_parts(tight(), es::borrow(own, {20 * my_rank(), 2}));
  CHECK(tensor.shape() == Longs{total, 2});
  CHECK(es::mpi::is_split(tensor));
  CHECK(es::mpi::own_rows(tight(), tensor).begin == rows_before(my_rank()));
  CHECK(es::mpi::local(tight(), tensor).to_vector() == own);
  CHECK((own.empty() || es::mpi::local(tight(), tensor).data() == own.data()));
  CHECK(es::mpi::collect(tight(), tensor).to_vector() == listed(2 * total, std::identity{}));
  CHECK(es::mpi::collect(tight(), tensor, last_rank()).extent(0) == (my_rank() == last_rank() ? total : 0));
  CHECK(tight().compile([](es::Matrix<int> m) { return es::sum(m); })(tensor) == total * ((2 * total) - 1));
}

TEST_CASE("small results are whole, and large ones stay split") {
  const auto [few, many] = tight().run(es::iota(16), es::iota(17));
  CHECK(few[15] == 15);
  CHECK(!es::mpi::is_split(few));
  CHECK(es::mpi::is_split(many));
  CHECK(es::mpi::local(tight(), few)[0] == es::mpi::own_rows(tight(), 16).begin);
}

TEST_CASE("structs, complex numbers and rows are split too") {
  const std::vector<Sample> own(30, {.weight = 0.5, .kind = static_cast<std::int8_t>(my_rank())});
  const auto samples = es::use(es::mpi::from_parts(tight(), es::borrow(own)));
  CHECK(tight().run(es::sum(es::map(samples, [](auto sample) {
    return sample.weight * es::cast<double>(sample.kind);
  }))) == 7.5 * last_rank() * (last_rank() + 1));

  const auto wave = [](int k) { return std::complex<double>(k, -k); };
  const auto waves = split(es::use(listed(50, wave)));
  CHECK(all_of(es::reverse(es::use(tight().run(waves * 2.0)))) ==
        listed(50, [&](int k) { return 2.0 * wave(49 - k); }));

  const auto rows = tight().run(es::unconcat(split(es::iota(60)), split(es::iota(40) % 4)));
  CHECK(es::mpi::is_split(rows));
  CHECK(es::mpi::collect(tight(), rows)[39].to_vector() == Longs{57, 58, 59});
  CHECK(es::mpi::collect(tight(), rows, 0).to_vector().size() == (my_rank() == 0 ? 40 : 0));
  CHECK(all_of(es::map(es::use(rows), es::sum)) ==
        listed(40, [](int row) { return std::int64_t{row % 4 * ((row / 4 * 12) + ((row % 4) * (row % 4)) - 1) / 2}; }));
}

TEST_CASE("each rank loads its slab of a file") {
  for (const int form : {0, 1, 2, 3}) {
    const auto tensor = es::mpi::load_npy<std::int16_t>(tight(), npy_file(form % 2 == 1, form >= 2));
    CHECK(tensor.shape() == Longs{7, 3});
    CHECK(es::mpi::own_rows(tight(), tensor).end == es::mpi::own_rows(tight(), 7).end);
    CHECK(es::mpi::collect(tight(), tensor).to_vector() ==
          listed(21, [](int k) { return static_cast<std::int16_t>((k / 3 * 10) + (k % 3)); }));
  }
}

TEST_CASE("an engine uses only its communicator, and only its share of the cores") {
  const int color = my_rank() % 2;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, color, 0, &half);
  const es::Engine engine = es::mpi::engine(half);
  MPI_Comm_free(&half);
  const auto ones = es::use(es::mpi::from_parts(engine, es::fill(1, 1)));
  CHECK(engine.run(es::sum(ones) + color) == ((last_rank() + 2 - color) / 2) + color);

  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  CHECK(tight().options().threads == std::max(CPU_COUNT(&cores) / (last_rank() + 1), 1));
}

TEST_CASE("a message may be longer than 2 GiB" * doctest::test_suite("large")) {
  constexpr std::int64_t size = (std::int64_t{1} << 31) + 12345;
  const auto bytes = es::mpi::from_parts(tight(), es::cast<std::uint8_t>(es::iota(my_rank() == 0 ? size : 0) % 251));
  const auto moved = es::mpi::collect(tight(), bytes, last_rank());
  CHECK(moved.size() == (my_rank() == last_rank() ? size : 0));
  std::int64_t wrong = 0;
  for (std::int64_t k = moved.size() - 1; k >= 0; k -= 99991) wrong += moved[k] == k % 251 ? 0 : 1;
  CHECK(wrong == 0);
}
