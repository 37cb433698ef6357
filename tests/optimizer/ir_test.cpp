// The IR from the inside: its encoding, its printer, its verifier and its access maps.
#include "ir/access_map.hpp"
#include "ir/print.hpp"
#include "ir/reuse.hpp"
#include "ir/verify.hpp"

#include <doctest/doctest.h>

#include <stdexcept>

namespace {

using namespace espalier::detail;
using namespace espalier::detail::ir;

struct Workbench {
  Program program;
  Builder builder{program};
  Id height = builder.add(Type::i64, Parameter{.slot = 0, .is_extent = true});
  Id width = builder.add(Type::i64, Parameter{.slot = 1, .is_extent = true});
  Id flag = builder.add(Type::boolean, Parameter{.slot = 2});
  Id matrix = builder.add(Type::f32, Input{.slot = 0, .shape = {height, width}});
  Ids space = builder.indices({height, width});
  Id i = space[0], j = space[1];

  Id scaled(Id index, std::int64_t scale, std::int64_t shift = 0) {
    return builder.plus(builder.times(index, builder.integer(scale)), builder.integer(shift));
  }
  AccessMap map_of(const Ids& indices) { return access_map(program, indices, space); }

  /// A cluster of one map that negates `array`, under a guard for the kernel and one for its read.
  Id negated(Id array, Id guard, Id read_guard = Program::yes) {
    const Ids own = builder.indices({height, width});
    const Id element = builder.apply(Op::negate, {builder.read(array, own, read_guard)});
    const Id member = builder.add(Operation{.guard = guard, .indices = own, .elements = {element}, .is_member = true});
    return builder.array_result(builder.add(encode(ClusterLaunch{.members = {member}})), 0, Type::f32, {height, width});
  }

  /// What the verifier says about a program with this result.
  std::string verdict(Id result, Level level) {
    program.results = {result};
    try {
      verify(program, level, "a test");
      return "valid";
    } catch (const std::logic_error& error) {
      const std::string_view line = std::string_view(error.what()).substr(0, std::string_view(error.what()).find('\n'));
      return std::string(line.substr(line.find(' ', line.find('%')) + 1));
    }
  }
};

} // namespace

TEST_CASE("an instruction keeps its fields, and any field tells two instructions apart") {
  const Operation scan{
      .indices = {4},
      .elements = {5},
      .kind = Scan{.init = {6}, .combiner = {.left = {7}, .right = {8}, .combined = {9}}, .from_right = true}};
  const Instruction instruction = encode(scan);
  CHECK(instruction.code == Code::scan);
  CHECK(instruction.operands == Ids{1, 1, 1, 4, 5, 6, 7, 8, 9});
  CHECK(instruction.as<Operation>().combiner().right == Ids{8});
  CHECK(instruction.as<Operation>().from_right());
  CHECK(instruction.with(&Operation::is_lifted, true) != instruction);
  CHECK_FALSE(instruction.match<Read>());
  CHECK_THROWS_AS((void)instruction.as<Loop>(), std::logic_error);
}

TEST_CASE("a damaged instruction is told from a whole one") {
  const Instruction whole = encode(Read{.array = 2, .indices = {3, 4}}, Type::f32);
  CHECK(is_well_encoded(whole));
  const auto after = [&](auto damage) {
    Instruction damaged = whole;
    damage(damaged);
    return is_well_encoded(damaged);
  };
  CHECK_FALSE(after([](Instruction& read) { read.operands.pop_back(); }));
  CHECK_FALSE(after([](Instruction& read) { read.operands.push_back(5); }));
  CHECK_FALSE(after([](Instruction& read) { read.attributes.clear(); }));
  CHECK_FALSE(after([](Instruction& read) { read.code = Code::fold; }));
  CHECK_FALSE(after([](Instruction& read) { read.rank = 2; }));
}

TEST_CASE("the printer names every field that is set") {
  CHECK(print(encode(Read{.array = 2, .indices = {3, 4}}, Type::f32)) ==
        "read array=%2 guard=%1 indices=[%3 %4] : float");
  const Combiner sum{.left = {7}, .right = {8}, .combined = {9}, .is_commutative = true};
  CHECK(print(encode(Operation{.indices = {4},
                               .elements = {5},
                               .kind = Fold{.combiner = sum, .outer_axes = 1, .row = RowBounds{2, 3}},
                               .is_lifted = true})) ==
        "fold guard=%1 keep=%1 needed=%1 indices=[%4] elements=[%5] combiner={left=[%7] right=[%8] combined=[%9] "
        "is_commutative} outer_axes=1 row={begin=%2 end=%3} is_lifted");
  CHECK(print(encode(
            LibraryCall{.kind = Nearest{.keys = 2, .or_equal = true, .position_type = Type::i32}, .count = 3})) ==
        "nearest guard=%1 needed=%1 keys=%2 or_equal position_type=int32_t count=%3");
}

TEST_CASE_FIXTURE(Workbench, "the verifier knows what each level allows") {
  const Id literal = builder.add(Type::f32, Literal{.slot = 3});
  CHECK(verdict(literal, Level::flat) == "valid");
  CHECK(verdict(literal, Level::bound) == "is of a kind that this level does not allow");
  CHECK(verdict(i, Level::nested) == "uses an unbound variable");
  CHECK(verdict(builder.read(matrix, {height}), Level::nested) == "is ill-typed");

  const Id any_in_row = builder.any({j}, builder.less(i, j), Program::yes);
  const Id nested = builder.generate({i}, any_in_row, Program::yes);
  CHECK(verdict(nested, Level::nested) == "valid");
  CHECK(verdict(nested, Level::flat) == "is still inside a function");
  CHECK(verdict(builder.generate({i}, i, Program::yes), Level::clustered) == "belongs to no cluster");
  const Id guarded_by_row = builder.any({j}, builder.less(i, j), builder.less(i, width));
  CHECK(verdict(builder.generate({i}, guarded_by_row, Program::yes), Level::nested) ==
        "has a guard that differs between positions");
}

TEST_CASE_FIXTURE(Workbench, "the verifier finds an array that is used although its kernel may be skipped") {
  const std::string skipped = "may be skipped by its guard although its array is used";
  const Id chosen = negated(matrix, flag);
  const Id other = negated(matrix, builder.negation(flag));
  CHECK(verdict(builder.select_array(flag, chosen, other, {height, width}), Level::clustered) == "valid");
  CHECK(verdict(builder.select_array(flag, other, chosen, {height, width}), Level::clustered) == skipped);
  CHECK(verdict(negated(chosen, Program::yes, flag), Level::clustered) == "valid");
  CHECK(verdict(negated(chosen, Program::yes), Level::clustered) == skipped);
  CHECK(verdict(negated(matrix, Program::no), Level::clustered) == skipped);
}

TEST_CASE_FIXTURE(Workbench, "an access map has a stride for each axis") {
  const AffineIndex position =
      affine_index(program, builder.plus(builder.times(scaled(i, 1, 1), width), scaled(j, -2)), space);
  CHECK(position.strides == std::vector<Polynomial>{{{{width}, 1}}, {{{}, to_bits(-2)}}});
  CHECK(position.offset == Polynomial{{{width}, 1}});
  CHECK(position.is_contiguous_along(1));
  CHECK_FALSE(position.is_contiguous_along(0));

  const AffineIndex clamped = affine_index(program, builder.lesser(j, height), space);
  CHECK_FALSE(clamped.is_affine());
  CHECK(clamped.only_axis() == 1);
  CHECK(contiguous_axis(map_of({j, i}), 1) == 0);
  CHECK_FALSE(contiguous_axis(map_of({i, i}), 1));
}

TEST_CASE_FIXTURE(Workbench, "access maps compose and invert") {
  const AccessMap outer = map_of({scaled(j, 2, 1), i});
  const AccessMap inner = map_of({builder.minus(height, j), scaled(i, 1, 3)});
  CHECK(compose(outer, inner) == map_of({scaled(i, 2, 7), builder.minus(height, j)}));
  CHECK(invert(inner) == map_of({scaled(j, 1, -3), builder.minus(height, i)}));
  CHECK(compose(invert(inner).value(), inner) == map_of({i, j}));
  CHECK_FALSE(invert(outer));
  CHECK_FALSE(invert(map_of({i, i})));
  CHECK_FALSE(compose(map_of({builder.lesser(i, j), j}), inner));
}

TEST_CASE_FIXTURE(Workbench, "a rearrangement reads each element once, and a broadcast or a window does not") {
  const auto is_once = [&](const Ids& at) { return reads_each_once(program, builder.read(matrix, at), space); };
  CHECK(is_once({j, i}));
  CHECK(is_once({scaled(i, 2), builder.minus(width, j)}));
  CHECK_FALSE(is_once({i, builder.integer(0)}));
  const Id vector = builder.add(Type::f32, Input{.slot = 1, .shape = {height}});
  CHECK(reads_each_once(program, builder.read(vector, {builder.position(space, {height, width})}), space));
  CHECK_FALSE(reads_each_once(program, builder.read(vector, {builder.plus(i, j)}), space));
}
