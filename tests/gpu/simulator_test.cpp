// Tests that the simulator catches planted faults, and what the runtime does with a driver that is missing or fails.
#include "gpu/simulator/controls.hpp"
#include "support/configurations.hpp"

#include <espalier/dlpack.hpp>

#include <cstdlib>
#include <regex>
#include <set>

namespace {

using simulator::controls;

es::Engine new_engine() { return es::Engine({.target = es::Target::cuda}); }

/// Sets a variable of the environment while it lives.
class Setting {
public:
  Setting(const char* name, const std::string& value)
      : name_(name), old_(std::getenv(name) != nullptr ? std::getenv(name) : "") {
    setenv(name, value.c_str(), 1);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { setenv(name_, old_.c_str(), 1); }

private:
  const char* name_;
  std::string old_;
};

/// Runs `test` on a device that is opened with other controls. The library keeps one device for each spelling of a
/// path.
void on_other_device(const std::function<void(simulator::Controls&)>& change, const std::function<void()>& test) {
  static std::string slashes;
  const Setting driver("ESPALIER_CUDA_DRIVER", (slashes += '/') + SIMULATOR);
  const simulator::Controls usual = controls();
  change(controls());
  test();
  controls().devices = usual.devices;
  controls().capability = usual.capability;
  controls().has_pools = usual.has_pools;
  controls().largest_pitch = usual.largest_pitch;
}

/// The text of the error that `program` raises, or its result.
template <class X> std::string outcome_of(const X& program, const es::Engine& engine = new_engine()) {
  try {
    return std::to_string(engine.run(program));
  } catch (const es::DeviceError& error) {
    return error.what();
  }
}

/// The same, with the first match of `pattern` in each kernel's IR replaced.
template <class X> std::string outcome_with_fault(const X& program, const char* pattern, const char* replacement) {
  controls().tamper = [&](const std::string& text) {
    return std::regex_replace(text, std::regex(pattern), replacement, std::regex_constants::format_first_only);
  };
  std::string outcome = outcome_of(program);
  controls().tamper = nullptr;
  return outcome;
}

void check_says(const std::string& outcome, const std::string& text) {
  CHECK_MESSAGE(outcome.find(text) != std::string::npos, outcome);
}

es::Exp<int> sum_of_ones() { return es::fold(es::use(Ints(1024, 1)), 0, std::plus{}); }
es::Exp<int> long_scan() { return es::last(es::materialize(es::scan(es::use(Ints(200000, 1)), std::plus{}))); }

} // namespace

TEST_CASE("the programs below are right without a planted fault") {
  CHECK(outcome_of(sum_of_ones()) == "1024");
  CHECK(outcome_of(long_scan()) == "200000");
}

TEST_CASE("a missing barrier is caught") {
  check_says(outcome_with_fault(sum_of_ones(), R"(call void @llvm.nvvm.barrier0\(\))", ""), "a race in shared memory");
}

TEST_CASE("a divergent barrier or shuffle is caught") {
  const char* half_leave = "first: %who = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n %odd = trunc i32 %who to i1\n"
                           "br i1 %odd, label %quit, label %entry\n quit: ret void\n entry:";
  const auto transposed = es::materialize(es::transpose(es::use(Ints(1024, 1), {32, 32})));
  check_says(outcome_with_fault(transposed(0, 0), "entry:", half_leave), "divergent barrier");
  check_says(outcome_with_fault(sum_of_ones(), "entry:", half_leave), "divergent shuffle");
}

TEST_CASE("a read past the end is caught") {
  check_says(outcome_with_fault(sum_of_ones(), R"(getelementptr i32, ptr addrspace\(1\))",
                                "getelementptr i64, ptr addrspace(1)"),
             "is outside global memory");
}

TEST_CASE("a misaligned vector is caught") {
  check_says(outcome_with_fault(sum_of_ones(), R"(getelementptr i32, ptr addrspace\(1\))",
                                "getelementptr i16, ptr addrspace(1)"),
             "is misaligned in global memory");
}

TEST_CASE("a wrong shuffle lane gives a wrong result") {
  const std::string outcome =
      outcome_with_fault(es::fold(es::iota<int>(1024), 0, std::plus{}),
                         R"((call i32 @llvm.nvvm.shfl.sync.idx.i32\(i32 -1, i32 [^,]+), i32 [^,]+)", "$1, i32 5");
  CHECK(std::stoi(outcome) != 1023 * 512);
}

TEST_CASE("a result that is never written is poison") {
  CHECK(outcome_with_fault(sum_of_ones(), R"(store i32 [^,]+, ptr addrspace\(1\)[^\n]*)", "") ==
        std::to_string(static_cast<int>(0xfafafafa)));
}

TEST_CASE("a block that publishes nothing is a deadlock") {
  check_says(outcome_with_fault(long_scan(), R"(store volatile[^\n]*)", ""), "deadlock");
}

TEST_CASE("numbering blocks without a ticket is a deadlock") {
  controls().tamper = [](const std::string& text) {
    const std::string block = "%block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()\n$1 = zext i32 %block to i64";
    const bool is_declared = text.find("sreg.ctaid.x") != std::string::npos;
    return std::regex_replace(text, std::regex(R"((%\w+) = atomicrmw add[^\n]*)"), block) +
           (is_declared ? "" : "declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()\n");
  };
  controls().seed = 1;
  check_says(outcome_of(long_scan()), "deadlock");
  controls().tamper = nullptr;
}

TEST_CASE("the seed decides the order of threads") {
  const es::Engine engine = new_engine();
  const auto winner = [&](std::uint64_t seed) {
    controls().seed = seed;
    return engine.run(es::scatter(es::use({0}), es::fill(5000, 0), es::iota<int>(5000)))[0];
  };
  CHECK(winner(1) == winner(1));
  CHECK(std::set{winner(1), winner(2), winner(3), winner(4)}.size() > 1);
}

TEST_CASE("data crosses the bus only when the other side reads it") {
  const es::Engine engine = new_engine();
  const auto step = engine.compile([](es::Vector<int> v) { return v + 1; });
  const simulator::Controls before = controls();
  es::Tensor<int, 1> t = step(Ints(1000));
  for (int round = 0; round < 9; ++round) t = step(t);
  CHECK(controls().uploaded_bytes - before.uploaded_bytes == 4000);
  CHECK(controls().downloaded_bytes == before.downloaded_bytes);
  CHECK(t[0] + t[999] == 20);
  CHECK(controls().downloaded_bytes - before.downloaded_bytes == 4000);
  CHECK(engine.stats().peak_bytes == 8000);
}

TEST_CASE("a counted loop does not wait between its kernels") {
  const std::size_t before = controls().waits;
  new_engine().run(es::iterate(50, es::iota(9), [](auto v) { return es::reverse(v); }));
  CHECK(controls().waits - before == 1);
}

TEST_CASE("kernels that can fail do not wait for each other") {
  const auto order = es::use({2, 0, 1});
  const std::size_t before = controls().waits;
  const auto result = new_engine().run(es::iterate(50, es::iota(3), [&](auto v) { return es::gather(v, order); }));
  CHECK(controls().waits - before == 1);
  CHECK(result.to_vector() == Longs{1, 2, 0});
}

TEST_CASE("a scan down columns reads each sector twice and writes it once") {
  for (const int columns : {8, 256}) {
    const int count = 1 << 17;
    const es::Engine engine = new_engine();
    const auto grid = engine.run(es::fill({count / columns, columns}, 1));
    controls().sectors = 0;
    controls().counts_sectors = true;
    const auto sums = engine.run(es::scan(es::use(grid), std::plus{}, es::Axis{0}));
    controls().counts_sectors = false;
    CHECK(sums.to_vector().back() == count / columns);
    // The totals of the blocks add half as much again. A warp that took one column would touch 16 times the sectors of
    // the grid.
    CHECK(controls().sectors < sizeof(int) * 5 * count / 32);
  }
}

TEST_CASE("a sort moves 36 bytes for a 32-bit key, and 3 for a byte") {
  constexpr int count = 1 << 16;
  const auto bytes_per_key = [&](const auto& keys) {
    const es::Engine engine = new_engine();
    const auto given = engine.run(keys);
    const std::size_t before = controls().global_bytes;
    engine.run(es::sort(es::use(given)));
    return static_cast<double>(controls().global_bytes - before) / count;
  };
  const auto numbers = es::random_uniform<double>(count, 1);
  // The counts of the digits take the rest.
  CHECK(bytes_per_key(es::cast<int>((numbers * 0x1p32) - 0x1p31)) < 37);
  CHECK(bytes_per_key(es::cast<float>(numbers - 0.5)) < 37);
  // A sort of bytes searches a small table for each one that it writes, so its arrays say more than its accesses.
  const es::Engine engine = new_engine();
  engine.run(es::sort(es::use(std::vector<std::uint8_t>(count))));
  CHECK(engine.stats().peak_bytes < 3 * count);
}

TEST_CASE("a warp sends one update for each element that its threads have in common") {
  constexpr int count = 1 << 14;
  const auto places = (es::iota(count) * es::iota(count) / 7 % 3) * 50000;
  const std::size_t before = controls().global_atomics;
  const auto sums = new_engine().run(es::scatter(es::fill(100001, 0), places, 2, std::plus{}));
  CHECK(sums[0] + sums[50000] + sums[100000] == 2 * count);
  CHECK(controls().global_atomics - before <= 3 * count / 32);
}

TEST_CASE("so does one that scatters short rows, or adds the floating members of groups") {
  constexpr int count = 1 << 14;
  const auto atomics_of = [](const auto& program) {
    const std::size_t before = controls().global_atomics;
    new_engine().run(program);
    return controls().global_atomics - before;
  };
  const auto keys = es::max(1000 - es::iota(count), 0);
  CHECK(atomics_of(es::scatter(es::fill({20000, 3}, 0), keys, es::fill({count, 3}, 2), std::plus{})) < count / 2);
  CHECK(atomics_of(es::key(keys, es::iota<double>(count) / 7, [](auto, auto group) { return es::sum(group); })) <
        2 * count / 3);
}

TEST_CASE("memory, modules and the context are given back, after a failure too") {
  const simulator::Controls before = controls();
  CHECK(outcome_of(long_scan()) == "200000");
  CHECK_THROWS_AS(new_engine().run(es::gather(es::use({1}), es::iota(9))), es::BoundsError);
  CHECK(controls().live_bytes == before.live_bytes);
  CHECK(controls().live_modules == before.live_modules);
  CHECK(simulator::context_depth() == 0);
}

TEST_CASE("a lack of memory, a refused module and a failed launch each say which") {
  const es::Engine engine = new_engine();
  CHECK(problem_with_error<es::MemoryError>(
            [&] { engine.run(es::iota(1L << 32)); },
            "cannot allocate 34359738368 bytes on the GPU, which has only 12884901888") == "");
  const auto held = engine.run(es::iota(1000));
  const auto nearly_all = es::iota<std::int8_t>(static_cast<std::int64_t>(controls().memory_bytes) - 100);
  CHECK(problem_with_error<es::MemoryError>([&] { engine.run(nearly_all); }, "of 12884901888 are free") == "");
  controls().load_status = 218;
  check_says(outcome_of(sum_of_ones(), engine), "the CUDA driver cannot load a kernel");
  controls().load_status = 0;
  controls().launch_status = 701;
  check_says(outcome_of(sum_of_ones(), engine), "cannot launch a kernel on the GPU: too many resources");
  controls().launch_status = 0;
  CHECK(outcome_of(sum_of_ones(), engine) == "1024");
}

TEST_CASE("without a driver, cuda raises, automatic is the CPU, and explain still works") {
  const Setting driver("ESPALIER_CUDA_DRIVER", "libno_such_driver.so");
  check_says(outcome_of(sum_of_ones()), "no CUDA driver was found: libno_such_driver.so");
  check_says(new_engine().explain(sum_of_ones()).assembly(), ".target sm_75");
  const es::Engine automatic({.target = es::Target::automatic});
  const auto heavy = es::sum(es::iota(1 << 25) & 1);
  check_says(automatic.explain(heavy).text(), "on the CPU: no CUDA driver");
  CHECK(automatic.run(heavy) == 1 << 24);
  const Setting other("ESPALIER_CUDA_DRIVER", "libm.so.6");
  check_says(outcome_of(sum_of_ones()), "lacks cuInit");
}

TEST_CASE("a missing or old GPU is named") {
  on_other_device([](auto& device) { device.devices = 0; },
                  [] { check_says(outcome_of(sum_of_ones()), "finds no GPU"); });
  on_other_device([](auto& device) { device.capability = 70; },
                  [] { check_says(outcome_of(sum_of_ones()), "is sm_70, but sm_75"); });
}

TEST_CASE("a GPU gets PTX for its architecture, or the newest that LLVM knows") {
  const auto extremes = es::maximum(es::use({1.F, 3.F})) + es::minimum(es::use({4.F, 2.F}));
  for (const auto& [capability, target] :
       {std::pair(75, "sm_75"), {86, "sm_86"}, {88, "sm_87"}, {99, "sm_90"}, {120, "sm_90"}}) {
    on_other_device([own = capability](auto& device) { device.capability = own; },
                    [&, wanted = target] {
                      check_says(new_engine().explain(extremes).assembly(), std::string(".target ") + wanted + "\n");
                      CHECK(new_engine().run(extremes) == 5);
                    });
  }
}

TEST_CASE("PTX runs as it is written, and an instruction that is not known is refused") {
  controls().runs_ptx = true;
  CHECK(outcome_of(sum_of_ones()) == "1024");
  CHECK(outcome_of(long_scan()) == "200000");
  const auto product = es::sum(es::use({6}) * es::use({7}));
  controls().tamper = [](const std::string& text) {
    return std::regex_replace(text, std::regex("mul.lo.s32"), "add.s32");
  };
  CHECK(outcome_of(product) == "13");
  check_says(outcome_with_fault(product, "mul.lo.s32", "mul24.lo.s32"), "instruction mul24.lo.s32 is not simulated");
  check_says(outcome_with_fault(product, "mul.lo.s32", "add.sat.s32"), "instruction add.sat.s32 is not simulated");
  controls().runs_ptx = false;
}

TEST_CASE("an engine uses the GPU that it is given, and knows the memory of another") {
  on_other_device([](auto& device) { device.devices = 2; },
                  [] {
                    const es::Engine second({.target = es::Target::cuda, .device = 1});
                    const auto there = second.run(es::iota<int>(5));
                    const auto borrowed = es::sum(es::borrow(es::DeviceSpan(there.device_data(), 5)));
                    CHECK(outcome_of(borrowed, second) == "10");
                    CHECK(outcome_of(borrowed, es::Engine({.device = 1})) == "10");
                    check_says(outcome_of(borrowed), "is on GPU 1, which the engine's GPU 0 cannot reach");
                    const std::size_t uploaded = controls().uploaded_bytes;
                    CHECK(outcome_of(es::sum(es::use(there))) == "10");
                    CHECK(controls().uploaded_bytes - uploaded == 5 * sizeof(int));
                    DLManagedTensor* exported = es::to_dlpack(there);
                    CHECK(exported->dl_tensor.device.device_id == 1);
                    CHECK(outcome_of(es::sum(es::from_dlpack<int>(exported)), second) == "10");
                    check_says(outcome_of(sum_of_ones(), es::Engine({.target = es::Target::cuda, .device = 2})),
                               "numbers its GPUs from 0 to 1");
                  });
}

TEST_CASE("engines and tensors outlive a reset of their GPU") {
  const auto outlive = [] {
    const es::Engine engine({.target = es::Target::cuda, .device = 1});
    const auto next = engine.compile([](es::Vector<int> v) { return v + 1; });
    std::optional read = next(Ints{1, 2});
    const std::size_t live = controls().live_bytes;
    {
      const auto unread = next(Ints{3, 4});
      std::optional dropped = next(Ints{5, 6});
      CHECK(read->to_vector() == Ints{2, 3});
      simulator::reset(1);
      dropped.reset();
      CHECK(problem_with_error<es::DeviceError>([&] { return unread.to_vector(); }, "has been reset") == "");
      CHECK(problem_with_error<es::DeviceError>([&] { next(unread); }, "has been reset") == "");
      CHECK(problem_with_error<es::DeviceError>([&] { return read->device_data(); }, "has been reset") == "");
      CHECK(problem_with_error<es::DeviceError>([&] { es::to_dlpack(unread); }, "has been reset") == "");
      read = next(*read);
      CHECK(read->to_vector() == Ints{3, 4});
    }
    CHECK(controls().live_bytes <= live);
    simulator::reset(1);
  };
  for (const bool has_pools : {true, false}) {
    on_other_device(
        [&](auto& device) {
          device.devices = 2;
          device.has_pools = has_pools;
        },
        outlive);
  }
  CHECK(controls().stale_uses == 0);
}

TEST_CASE("a device without memory pools works") {
  on_other_device([](auto& device) { device.has_pools = false; }, [] { CHECK(outcome_of(long_scan()) == "200000"); });
}

TEST_CASE("a strided destination gets only its elements, also where its stride exceeds the driver's largest pitch") {
  const auto write_every_fifth = [] {
    const auto owner = new_engine().run(es::fill(11, 0));
    auto* const memory = const_cast<int*>(owner.device_data());
    const std::size_t moved = controls().uploaded_bytes + controls().downloaded_bytes;
    es::compile([](es::Vector<int> v) {
      return v + 1;
    }).into(es::View(memory, {3}, {5}).in_device_memory(), Ints{1, 2, 3});
    CHECK(controls().uploaded_bytes + controls().downloaded_bytes - moved == 3 * sizeof(int));
    CHECK(owner.to_vector() == Ints{2, 0, 0, 0, 0, 3, 0, 0, 0, 0, 4});
  };
  write_every_fifth();
  on_other_device([](auto& device) { device.largest_pitch = 16; }, write_every_fifth);
}

TEST_CASE("only math needs libdevice") {
  const auto sines = es::sum(es::sin(es::iota<float>(1 << 20)));
  {
    const Setting missing("ESPALIER_LIBDEVICE", "no_such_file.bc");
    CHECK(outcome_of(sum_of_ones()) == "1024");
    check_says(outcome_of(sines), "ESPALIER_LIBDEVICE is \"no_such_file.bc\", which is not a file");
    check_says(es::Engine({.target = es::Target::automatic}).explain(sines).text(), "on the CPU: ESPALIER_LIBDEVICE");
  }
  const Setting wrong("ESPALIER_LIBDEVICE", SIMULATOR);
  check_says(outcome_of(sines), "as libdevice");
}
