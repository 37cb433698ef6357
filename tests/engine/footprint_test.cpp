// What calls allocate, and what many shapes and programs leave behind. It counts the C library's allocations, which a
// sanitizer would replace.
#include "support/configurations.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <complex>
#include <fstream>
#include <numeric>

namespace {

std::atomic<int> allocations = 0;
std::atomic<std::size_t> mapped_bytes = 0;

/// The allocations of one call, after a few calls to warm up.
int allocations_of(const std::function<void()>& call) {
  for (int warming = 0; warming < 3; ++warming) call();
  const int before = allocations;
  call();
  return allocations - before;
}

/// Whether the calls settle so that ten in a row allocate nothing. Threads that take memory from the pool make it grow
/// when they first overlap, which on a busy machine may be in any call.
bool stops_allocating(const std::function<void()>& call) {
  int quiet = 0;
  for (int calls = 0; calls < 100 && quiet < 10; ++calls) {
    const int before = allocations;
    call();
    quiet = allocations == before ? quiet + 1 : 0;
  }
  return quiet == 10;
}

/// The allocations that a copy of the result makes. The copy shares the elements.
template <class Result> int allocations_to_hold(const Result& result) {
  return allocations_of([&] { return result; });
}

struct Footprint {
  std::size_t heap = 0, code = 0;
};

Footprint footprint() {
  const auto heap = mallinfo2();
  Footprint found{.heap = heap.uordblks + heap.hblkhd};
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find(" r-xp 00000000 00:00 0") == std::string::npos) continue;
    found.code += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return found;
}

/// Memory after 10,000 steps must be about what it was after 2,000.
void check_bounded(const es::Engine& engine, const std::function<void(int)>& step) {
  Footprint early;
  for (int k = 0; k < 10000; ++k) {
    step(k);
    if (k % 2000 == 1999) engine.wait_idle();
    if (k == 1999) early = footprint();
  }
  const Footprint late = footprint();
  CHECK(late.heap < early.heap + (512 << 10));
  CHECK(late.code < early.code + (64 << 10));
}

const es::Options steady{.threads = 2, .specialize_after = 1000};

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);

void* malloc(std::size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return ++allocations, __libc_memalign(alignment, bytes);
}
void* mmap(void* place, std::size_t bytes, int protection, int flags, int file, off_t offset) noexcept {
  ++allocations;
  mapped_bytes += bytes;
  return std::bit_cast<void*>(syscall(SYS_mmap, place, bytes, protection, flags, file, offset));
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)

TEST_CASE("a repeated call allocates only its result") {
  const es::Engine engine(steady);
  const auto axpy =
      engine.compile([](es::Exp<double> a, es::Vector<double> x, es::Vector<double> y) { return a * x + y; });
  const auto norm = engine.compile([](es::Array<double> x) { return es::sum(x * x); });
  const auto turn = engine.compile([](es::Vector<std::complex<double>> z) { return std::tuple{z * z, es::sum(z)}; });
  for (const std::size_t size : {std::size_t{16}, std::size_t{1} << 20}) {
    CAPTURE(size);
    const std::vector<double> x(size, 1);
    std::vector<double> out(size);
    const std::vector<std::complex<double>> z(size);
    const es::Tensor<double, 1> tensor = axpy(2, x, x);
    const es::Matrix<double> matrix = es::borrow(x, {4, size / 4});
    CHECK(allocations_to_hold(tensor) > 0);
    CHECK(allocations_of([&] { axpy(2, x, tensor); }) == allocations_to_hold(tensor));
    CHECK(allocations_of([&] { turn(z); }) == allocations_to_hold(turn(z)));
    CHECK(allocations_of([&] { axpy.into(out, 2, x, tensor); }) == 0);
    std::vector<std::complex<double>> squares(size);
    std::complex<double> total;
    CHECK(allocations_of([&] { turn.into(std::tie(squares, total), z); }) == 0);
    CHECK(allocations_of([&] { norm(x), norm(matrix); }) == 0);
  }
}

TEST_CASE("no kind of kernel allocates when it runs again") {
  const es::Engine engine(steady);
  const Ints v = random_ints(1 << 18, 0, 999);
  const auto check = [&](auto function, Here here = Here::current()) {
    INFO("line ", here.line());
    const auto compiled = engine.compile([&](es::Vector<int> a) { return es::fold(function(a), 0, std::plus{}); });
    CHECK(allocations_of([&] { compiled(v); }) == 0);
  };
  const auto beside = [](auto at) { return at(-1, 0) + at(0, 1); };
  const auto smooth = [&](const es::Matrix<int>& m) { return es::stencil(m, es::boundary::clamp, beside); };
  check([](auto a) { return es::scan(es::reverse(es::filter(a, [](auto x) { return x > 500; })), std::plus{}); });
  check([](auto a) { return es::histogram(a, 1000); });
  check([](auto a) { return es::previous_smaller(a); });
  check([&](auto a) { return es::iterate(5, es::reshape(a, {512, 512}), smooth); });
  check([&](auto a) { return es::sweep(es::reshape(a, {512, 512}), es::boundary::clamp, beside); });
  check([](auto a) { return es::matmul(es::reshape(a, {64, 4096}), es::reshape(a, {4096, 64})); });
  check([](auto a) { return es::iterate(5, es::take(a, 9), [](auto now) { return now + es::maximum(now); }); });
  const auto in_order = engine.compile([](es::Vector<int> a) { return es::sum(es::sort(a) & a); });
  CHECK(stops_allocating([&] { in_order(v); }));
  const auto by_key = engine.compile(
      [](es::Vector<int> a) { return es::sum(es::key(a, a, [](auto, auto group) { return es::sum(group); })); });
  CHECK(stops_allocating([&] { by_key(v); }));
  const auto rows = es::run(es::group(es::use(v)));
  const auto largest_sum = engine.compile(
      [](es::Vector<es::Vector<int>> a) { return es::maximum(es::map(a, [](auto row) { return es::sum(row); })); });
  CHECK(allocations_of([&] { largest_sum(rows); }) == 0);
}

TEST_CASE("arrays of many sizes share their memory") {
  const es::Engine engine(steady);
  const auto count_to = engine.compile([](es::Index size) { return es::iota<int>(size); });
  constexpr std::int64_t step = 1 << 20;
  CHECK(count_to(step)[step - 1] == step - 1);
  const std::size_t before = mapped_bytes;
  CHECK(count_to(24 * step)[0] == 0);
  const std::size_t for_largest = mapped_bytes - before;
  CHECK(for_largest >= 24 * step * sizeof(int));
  for (std::int64_t size = 1; size < 24; ++size) {
    const auto one = count_to(size * step);
    const auto other = count_to((24 - size) * step);
    CHECK(one[(size * step) - 1] + other[((24 - size) * step) - 1] == (24 * step) - 2);
  }
  CHECK(mapped_bytes - before < 2 * for_largest);
}

TEST_CASE("10,000 shapes leave memory bounded") {
  const es::Engine engine({.threads = 1, .specialize_after = 0});
  const auto row_sums = engine.compile([](es::Matrix<int> m) { return es::sum(m, es::Axis{1}); });
  const Ints ones(10000, 1);
  check_bounded(engine, [&](int k) {
    const int height = 1 + (k / 100);
    const int width = 1 + (k % 100);
    const auto sums = row_sums(es::borrow(
        std::span(ones).first(static_cast<std::size_t>(height) * static_cast<std::size_t>(width)), {height, width}));
    REQUIRE(sums.to_vector() == Ints(static_cast<std::size_t>(height), width));
    if (k % 100 == 0) engine.wait_idle();
  });
  CHECK(engine.stats().specializations >= 100);
}

TEST_CASE("10,000 programs leave memory and the disk bounded") {
  const es::Engine engine({.threads = 1, .cache_bytes = 1 << 20});
  const auto spelled = [](int number, auto x) {
    for (int bit = 0; bit < 14; ++bit) x = ((number >> bit) & 1) != 0 ? (x * 2) + 1 : x * 2;
    return x;
  };
  // Compiling takes most of the time, so only every eighth program has a kernel of its own.
  check_bounded(engine, [&](int k) {
    const es::Vector<int> one = es::use({1});
    const es::Exp<int> program = k % 8 == 0 ? es::sum(spelled(k, one)) : spelled(k, es::sum(one));
    REQUIRE(engine.run(program) == spelled(k, 1));
  });
  CHECK(engine.stats().compilations == 10000);
  CHECK(engine.stats().kernel_compilations >= 1250);
  CHECK(engine.cache_usage().bytes <= 1 << 20);
}
