// Users' structs as element types.
#include "configurations.hpp"

namespace physics {

enum class Charge : std::int8_t { negative = -1, positive = 1 };

struct Particle {
  float x = 0;
  double mass = 0;
  Charge charge = Charge::positive;
  bool operator==(const Particle&) const = default;
};
ESPALIER_STRUCT(Particle, x, mass, charge);

struct Body {
  std::string name;
  Particle core;
  std::array<int, 2> cell = {};
  std::complex<float> phase;
  bool is_alive = true;
};

#pragma pack(push, 1)
struct Packed {
  char tag;
  double value;
  std::int16_t counts[2];
};
#pragma pack(pop)
ESPALIER_STRUCT(Packed, tag, value, counts);

} // namespace physics

ESPALIER_STRUCT(physics::Body, core, cell, phase, is_alive);

namespace {

using physics::Charge;
using physics::Particle;
using Particles = std::vector<Particle>;

Particles three_particles() { return {{3, 1, Charge::negative}, {1, 2, Charge::positive}, {2, 4, Charge::negative}}; }

} // namespace

TEST_CASE("a vector of structs is borrowed as it lies, and its members have names") {
  Particles data = three_particles();
  const auto particles = es::borrow(data);
  data[0].mass = 8;
  const auto moment = es::sum(es::map(particles, [](auto p) { return p.x * p.mass * p.charge; }));
  expect(moment, -24 + 2 - 8);
  CHECK(es::Engine().explain(moment).kernels() == 1);
  expect(particles[1].mass, 2);
  expect(particles, data);
  expect(es::use(three_particles()), three_particles());
  expect(es::use(data), data);
}

TEST_CASE("a function makes, changes and takes apart a struct") {
  const auto particles = es::use(three_particles());
  const auto moved = es::map(particles, [](es::Exp<Particle> p) {
    p.x += 10;
    return p;
  });
  expect(moved[2], {12, 4, Charge::negative});
  expect(es::generate(2, [](es::Index i) { return es::Exp<Particle>{es::cast<float>(i), 0.5, -1}; }),
         {{0, 0.5, Charge::negative}, {1, 0.5, Charge::negative}});
  expect(es::Exp<Particle>({.mass = 7, .charge = 1}), {0, 7, Charge::positive});
  expect(es::map(particles,
                 [](auto p) {
                   const auto [x, mass, charge] = p;
                   return x + mass;
                 }),
         {4, 3, 6});
  expect(std::get<1>(es::unzip(particles)), {1, 2, 4});
  expect(es::fill(1, Particle{1, 2}), {{1, 2}});
  expect(es::zip(particles, es::iota<int>(3))[1], {{1, 2}, 1});
}

TEST_CASE("structs go through every kind of operation") {
  const Particles data = three_particles();
  const auto particles = es::borrow(data);
  const auto heavier = [](auto a, auto b) { return es::cond(b.mass > a.mass, b, a); };
  expect(es::fold(particles, Particle{}, heavier), data[2]);
  expect(es::scan(es::reverse(particles), heavier), {data[2], data[2], data[2]});
  expect(es::filter(particles, [](auto p) { return p.charge < 0; }), {data[0], data[2]});
  expect(es::sort(particles), {data[1], data[2], data[0]});
  expect(es::sort_by(particles, [](auto p) { return -p.mass; }), {data[2], data[1], data[0]});
  expect(es::update(particles, 0, data[1]), {data[1], data[1], data[2]});
  expect(es::gather_or(particles, es::use({2, 5}), Particle{}), {data[2], {}});
  expect(es::count(particles == data[1]), 1);
  expect(std::get<1>(es::group_by(es::map(particles, [](auto p) { return p.charge; }), particles)),
         {{data[0], data[2]}, {data[1]}});
  expect(es::use(std::vector<Particles>{{}, data}), {{}, data});
  expect(es::stencil(particles, es::boundary::constant(Particle{}), [](auto at) { return at(1).x - at(-1).x; }),
         {1, -1, -1});
  expect(es::iterate(3, es::Exp(data[0]), [](auto p) { return es::Exp<Particle>{p.x * 2, p.mass, -p.charge}; }),
         {24, 1});
}

TEST_CASE("members may be structs, arrays and complex numbers, and others are left alone") {
  on_each([](const es::Engine& engine) {
    std::vector<physics::Body> bodies{{.name = "sun", .core = {1, 2}, .cell = {3, 4}, .phase = {0, 1}},
                                      {.name = "moon", .core = {5, 6}, .cell = {7, 8}, .phase = {2, 0}}};
    const auto step = engine.compile([](es::Vector<physics::Body> all, es::Exp<Particle> push) {
      return es::map(all, [&](auto body) {
        body.core.x += push.x;
        body.cell = {body.cell[1], body.cell[0]};
        body.phase = body.phase * body.phase;
        body.is_alive = body.core.mass < push.mass;
        return body;
      });
    });
    const es::Tensor<physics::Body, 1> next = step(bodies, Particle{10, 3});
    CHECK(next[1].name.empty());
    CHECK(next.field(&physics::Body::core).field(&Particle::x).to_vector() == std::vector<float>{11, 15});
    CHECK(next.field<2>().data()[0] == std::complex<float>(-1, 0));
    step.into(bodies, next, Particle{1, 3});
    CHECK(bodies[1].name == "moon");
    CHECK(bodies[1].core == Particle{16, 6});
    CHECK(bodies[1].cell == std::array{7, 8});
    CHECK(bodies[1].phase == std::complex<float>(16, 0));
    CHECK(std::pair(bodies[0].is_alive, bodies[1].is_alive) == std::pair(true, false));
  });
}

TEST_CASE("a compiled function does not copy a vector of structs") {
  const es::Engine engine;
  const Particles data(100000, {1, 0.5});
  CHECK(engine.compile([](es::Vector<Particle> all) { return es::sum(es::map(all, [](auto p) { return p.mass; })); })(
            data) == 50000);
  CHECK(engine.stats().peak_bytes < 10000);
}

TEST_CASE("a packed struct is read and written") {
  on_each([](const es::Engine& engine) {
    std::vector<physics::Packed> data{{1, 0.5, {2, 3}}, {4, 1.5, {5, -6}}, {7, 2.5, {8, 9}}, {0, 0, {0, 0}}};
    const auto total = [](auto p) { return p.value + p.tag + p.counts[0] * p.counts[1]; };
    CHECK(engine.run(es::map(es::borrow(data, {2, 2}), total)).to_vector() == std::vector{7.5, -24.5, 81.5, 0.0});
    engine.compile([](es::Vector<physics::Packed> v) { return es::reverse(v); }).into(data, data);
    CHECK(engine.run(es::map(es::use(data), total)).to_vector() == std::vector{0.0, 81.5, -24.5, 7.5});
  });
}

TEST_CASE("structs print as tuples") {
  CHECK((std::ostringstream() << es::run(es::use(three_particles()))).str() ==
        "[(3., 1., -1) (1., 2.,  1) (2., 4., -1)]");
}

namespace records {
struct Record {
  int fields = 0;
  int table = 0;
};
ESPALIER_STRUCT(Record, fields, table);
} // namespace records

TEST_CASE("members may have names that the library uses") {
  const std::vector<records::Record> all{{.fields = 1, .table = 20}, {.fields = 3, .table = 40}};
  expect(es::map(es::use(all), [](auto record) { return record.fields + record.table; }), {21, 43});
}
