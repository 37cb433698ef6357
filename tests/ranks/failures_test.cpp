// What goes wrong on one rank is raised on all, and the engine goes on working.
#include "ranks/engines.hpp"

namespace {

es::Vector<std::int64_t> hundred() { return split(es::iota(100)); }
void require_working(const es::Engine& engine = tight()) { CHECK(engine.run(es::sum(es::iota(100))) == 4950); }

} // namespace

TEST_CASE("an error in one part is raised on all ranks") {
  const auto a = hundred();
  require_error<es::ArithmeticError>([&] { tight().run(es::sum(7 / (a - 99))); }, "integer division of 7 by zero");
  require_error<es::BoundsError>([&] { tight().run(es::gather(a, a + 50)); }, "index 100 is outside an array of 100");
  require_error<es::BoundsError>([&] { tight().run(es::sort(es::scatter(a, a * 2, a))); }, "index 100 is outside");
  const auto rows =
      es::from_offsets(a, split(es::generate(41, [](auto k) { return es::cond(k == 25, 3, k * 100 / 40); })));
  require_error<es::ShapeError>([&] { tight().run(es::map(rows, es::sum)); }, "row 24");
  require_working();
}

TEST_CASE("a scatter's operator sees the first update of each rank too") {
  const std::int64_t first = last_rank() * (100 / (last_rank() + 1)) + std::min(last_rank(), 100 % (last_rank() + 1));
  const auto add = [&](auto old, auto more) { return es::check(more != first, old + more, "seen"); };
  const auto a = hundred();
  require_error<es::CheckError>([&] { tight().run(es::scatter(es::fill(10, es::Index{0}), a % 10, a, add)); }, "seen");
}

TEST_CASE("a loop that only one rank's error ends does not go on for ever on the others") {
  const auto step = [](const es::Vector<std::int64_t>& old) { return old + es::cond(old < 105, 1, 1 / (old - old)); };
  require_error<es::ArithmeticError>(
      [&] {
        tight().run(es::iterate(std::int64_t{1} << 60,
                                hundred() * es::cast<std::int64_t>(hundred() == 99) -
                                    es::cast<std::int64_t>(hundred() != 99) * (std::int64_t{1} << 60),
                                step));
      },
      "by zero");
}

TEST_CASE("one rank's callback cancels all") {
  const auto stop_at_three = [](const es::Progress& progress) { return progress.steps < 3; };
  const es::Engine engine = es::mpi::engine(
      MPI_COMM_WORLD, {.progress = my_rank() == last_rank() ? es::ProgressCallback(stop_at_three) : nullptr});
  require_error<es::CanceledError>(
      [&] { engine.run(es::iterate(std::int64_t{1} << 60, es::iota(100000), [](auto old) { return old + 1; })); }, "");
  require_working(engine);
}

TEST_CASE("one rank's bad argument, part or file is raised on all") {
  const auto add = tight().compile([](es::Exp<std::int8_t> x) { return x + 1; });
  require_error<es::Error>([&] { add(my_rank() == last_rank() ? 300 : 3); }, "300");
  require_error<es::ArithmeticError>([] { es::mpi::from_parts(tight(), es::iota(3) / (last_rank() - my_rank())); },
                                     "by zero");
  require_error<es::FileError>([] { es::mpi::load_npy<int>(tight(), "/no/such/file.npy"); }, "file.npy");
  require_error<es::MemoryError>([] { tight().run(es::iota(std::int64_t{1} << 55)); }, "");
  require_working();
}

TEST_CASE("one rank's bad option or size is raised on all as the engine is made") {
  const int number = my_rank() == 0 ? -1 : 1;
  require_error<es::Error>([&] { es::mpi::engine(MPI_COMM_WORLD, {}, {.small_size = number}); }, "small_size is -1");
  require_error<es::Error>([&] { es::mpi::engine(MPI_COMM_WORLD, {.threads = number}); }, "threads is -1");
}

TEST_CASE("ranks that are not in step are told so") {
  if (last_rank() == 0) return;
  using Error = es::DistributionError;
  const bool is_odd_one = my_rank() == last_rank();
  const std::string pair = "ranks 0 and " + std::to_string(last_rank());
  const auto a = hundred();
  require_error<Error>([&] { tight().run(is_odd_one ? es::sum(a) : es::maximum(a)); },
                       pair + " run different programs");
  require_error<Error>([&] { tight().run(a + (is_odd_one ? 1 : 0)); }, pair + " run a program with different numbers");
  CHECK(tight().run(es::sum(a + 0)) == 4950);
  CHECK(all_of(a + 1) == listed(100, [](int k) { return std::int64_t{k + 1}; }));
  require_error<Error>([&] { tight().run(es::sum(es::use({1, (is_odd_one ? 1 : 0)}))); },
                       pair + " have different elements");
  require_error<Error>([&] { es::mpi::from_parts(tight(), es::fill({2, 3 + (is_odd_one ? 1 : 0)}, 0)); },
                       pair + " have parts whose types differ");
  const auto tensor = tight().run(a);
  require_error<Error>([&] { is_odd_one ? tight().run(a) : es::mpi::collect(tight(), tensor); },
                       "are in different calls");
  require_error<Error>([&] { es::mpi::engine(MPI_COMM_WORLD, {.fuse = is_odd_one}).run(es::iota(5)); },
                       pair + " differ in their options");
  require_working();
}

TEST_CASE("whole arrays that differ in any one element are refused") {
  if (last_rank() == 0) return;
  constexpr std::size_t length = 3'000'000;
  Ints numbers(length, 1);
  std::vector<std::tuple<std::int8_t, int>> pairs(length, {1, 1});
  const auto total = tight().compile([](es::Vector<int> v) { return es::maximum(v); });
  const auto refused = [](const std::function<void()>& action) {
    require_error<es::DistributionError>(action, "have different elements");
  };
  const es::View backward(&numbers.back(), {length / 2}, {-2});
  const es::View corner(&numbers[1], {1500, 1999}, {2000, 1});
  for (const std::size_t odd : {std::size_t{1}, (length / 2) + 1, length - 1}) {
    numbers[odd] = std::get<1>(pairs[odd]) = my_rank() == last_rank() ? 2 : 1;
    refused([&] { tight().run(es::maximum(es::borrow(numbers))); });
    refused([&] { tight().run(es::maximum(std::get<1>(es::unzip(es::borrow(pairs))))); });
    refused([&] { tight().run(es::maximum(es::borrow(backward))); });
    refused([&] { tight().run(es::maximum(es::borrow(corner))); });
    refused([&] { total(numbers); });
    refused([&] { total(backward); });
    numbers[odd] = std::get<1>(pairs[odd]) = 1;
  }
  CHECK(total(numbers) == 1);
}

TEST_CASE("what lies between the elements of a whole array may differ") {
  Ints numbers(200, my_rank());
  for (std::size_t k = 0; k < 100; ++k) numbers[2 * k] = 3;
  const es::View even(numbers.data(), {100}, {2});
  CHECK(tight().run(es::sum(es::borrow(even))) == 300);
  CHECK(tight().compile([](es::Vector<int> v) { return es::sum(v); })(even) == 300);
  CHECK(tight().run(es::sum(es::borrow(numbers.data(), {5, 10, 2}, {40, 0, 2}))) == 300);
}

TEST_CASE("a rank that drops its engine does not leave the others waiting") {
  const es::Engine engine = es::mpi::engine();
  for (int attempt = 0; attempt < 2 && my_rank() != last_rank(); ++attempt)
    require_error<es::DistributionError>([&] { engine.run(es::iota(5)); },
                                         "rank " + std::to_string(last_rank()) + " has ended");
}

TEST_CASE("ranks do not compare fusion") {
  require_error<es::DistributionError>([] { std::ignore = tight().compare_fusion(hundred()); },
                                       "an engine without ranks");
  require_working();
}

TEST_CASE("what ranks cannot share is refused by name, before anything runs") {
  const auto a = hundred();
  const auto square = es::reshape(a + 1, {10, 10});
  const std::size_t launches = tight().stats().launches;
  const auto refused = [&](const auto& program, const std::string& text) {
    require_error<es::DistributionError>([&] { tight().run(es::sum(a), program); }, text);
    require_error<es::DistributionError>([&] { std::ignore = tight().explain(program); }, text);
  };
  refused(es::sweep(square, es::boundary::clamp, [](auto at) { return at(-1, 0) + at(0, -1); }),
          "sweep at failures_test.cpp");
  refused(es::previous_smaller(a), "previous_smaller at failures_test.cpp");
  refused(es::map(es::rows(square), [](auto row) { return es::sort(row); }), "ranks cannot share a sort of each row");
  const auto roll = [](auto old) {
    return es::stencil(old, es::boundary::wrap, [](auto at) { return at(-1, 0) + at(1, 0); });
  };
  refused(es::iterate(40, es::reshape(a, {2, 50}), roll), "ranks cannot share tiles whose halo wraps around all rows");
  if (last_rank() > 0)
    refused(es::map(a, [&](auto x) { return es::sum(es::abs(a - x)); }),
            "ranks cannot share these reads; one would need 100 elements");
  CHECK(tight().stats().launches == launches);
}

TEST_CASE("a row that holds nearly all elements is not brought to one rank") {
  if (last_rank() == 0) return;
  const auto values = split(es::iota(1000));
  const auto refused = [](const auto& program) {
    require_error<es::DistributionError>([&] { tight().run(program); }, "ranks cannot share these reads");
  };
  refused(es::map(es::unconcat(values, es::use(Longs{2, 995, 3})), es::sum));
  refused(es::map(es::unconcat(values, es::use(Longs{1000})), es::sum));
  refused(es::scan(es::reshape(values, {1, 1000}), std::plus{}, es::Axis{1}));
}

TEST_CASE("updates that cannot be merged are not all brought to one rank") {
  if (last_rank() == 0) return;
  const auto values = split(es::iota(1000));
  const auto crowded = es::scatter(values, values % 3, values, [](auto a, auto b) { return es::cond(a < b, b, a); });
  require_error<es::DistributionError>([&] { tight().run(crowded); },
                                       "ranks cannot share these updates; one would need 1000");
  require_error<es::DistributionError>([&] { tight().run(crowded); }, "scatter at failures_test.cpp");
  require_working();
}

TEST_CASE("a split tensor is not mistaken for a whole one") {
  using Error = es::DistributionError;
  const auto tensor = tight().run(hundred());
  require_error<Error>([&] { std::ignore = tensor[0]; }, "this tensor is split over ranks");
  require_error<Error>([&] { es::run(es::sum(es::use(tensor))); }, "this tensor is split over ranks");
  require_error<Error>([&] { es::mpi::engine().run(es::sum(es::use(tensor))); }, "another call of es::mpi::engine");
  require_error<Error>([&] { es::mpi::collect(es::default_engine(), tensor); }, "this engine has no ranks");
  require_error<Error>([&] { es::mpi::collect(tight(), tensor, 99); }, "the root is 99");
  require_error<Error>([] { es::mpi::engine(MPI_COMM_NULL); }, "the communicator is null");
  require_error<Error>([] { es::mpi::engine(MPI_COMM_WORLD, {.target = es::Target::interpreter}); }, "only on the CPU");
  require_error<es::Error>([] { es::mpi::engine(MPI_COMM_WORLD, {}, {.small_size = -1}); }, "small_size is -1");
}
