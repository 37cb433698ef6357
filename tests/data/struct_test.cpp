// Users' structs as element types.
#include "support/configurations.hpp"

#include <memory>
#include <optional>
#include <span>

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

namespace shop {

struct Item {
  int price = 0;
  std::string name = {};
  bool operator==(const Item&) const = default;
};
ESPALIER_STRUCT(Item, price);

struct Stock {
  int count = 0, price = 0;
  char label = ' ';
  bool operator==(const Stock&) const = default;
};
ESPALIER_STRUCT(Stock, price, count);

struct Offer {
  Item first = {}, second = {};
  bool operator==(const Offer&) const = default;
};
ESPALIER_STRUCT(Offer, first, second);

// In each of these, the undeclared member lies where a struct without it would have padding.
struct Tagged {
  double price = 0;
  int count = 0, tag = 0;
};
ESPALIER_STRUCT(Tagged, price, count);
struct TagBase {
  char count = 0, tag = 0;
};
struct Inheriting : TagBase {
  int price = 0;
};
ESPALIER_STRUCT(Inheriting, price, count);
struct WithOptional {
  double price = 0;
  char counts[2] = {};
  std::optional<char> tag;
};
ESPALIER_STRUCT(WithOptional, price, counts);
class Private {
public:
  double price = 0;
  int count = 0;
  [[nodiscard]] int tag() const { return tag_; }

private:
  int tag_ = 0;
};
ESPALIER_STRUCT(Private, price, count);

// These have padding, and no undeclared member.
struct Whole : TagBase {
  int price = 0;
  std::array<std::int16_t, 3> sizes = {};
  physics::Particle particle = {};
  std::complex<float> phase;
};
ESPALIER_STRUCT(Whole, price, count, tag, sizes, particle, phase);

struct Unique {
  int price = 0;
  std::string name;
  std::vector<std::unique_ptr<int>> owned;
};
ESPALIER_STRUCT(Unique, price);

using Items = std::vector<Item>;
using ItemVector = es::Vector<Item>;

Items three_items() { return {{9, "nine"}, {1, "one"}, {4, "four"}}; }

template <class T, int R> es::Array<T, R> doubled(const es::Array<T, R>& all) {
  return es::map(all, [](auto item) {
    item.price *= 2;
    return item;
  });
}

std::string problem_with_refusal(const std::function<void()>& action) {
  return problem_with_error<es::Error>(action, "the members that ESPALIER_STRUCT leaves out");
}

template <class T> std::string problem_with_reversal() {
  std::vector<T> all(2);
  return problem_with_refusal([&] { es::compile([](es::Vector<T> v) { return es::reverse(v); }).into(all, all); });
}

} // namespace shop

TEST_CASE("into refuses to sort structs away from their undeclared members, and writes nothing") {
  on_each([](const es::Engine& engine) {
    shop::Items items = shop::three_items();
    Ints prices(3);
    const auto sorted = engine.compile(
        [](shop::ItemVector v) { return std::tuple{es::map(v, [](auto item) { return item.price; }), es::sort(v)}; });
    CHECK(shop::problem_with_refusal([&] { sorted.into(std::tie(prices, items), items); }) == "");
    CHECK(items == shop::three_items());
    CHECK(prices == Ints(3));
  });
}

TEST_CASE("into refuses every other way of moving such structs") {
  using namespace shop;
  const es::Engine engine({.target = es::Target::interpreter});
  const auto dearer = [](auto a, auto b) { return es::cond(b.price > a.price, b, a); };
  const auto shift_in = [](auto state) {
    const auto [all, previous, k] = state;
    return std::tuple{es::update(all, k, previous), all[k], k + 1};
  };
  const std::vector<std::function<ItemVector(ItemVector)>> moves{
      [](auto v) { return es::reverse(v); },
      [](auto v) { return es::rotate(v, 1); },
      [](auto v) { return doubled(es::sort(v)); },
      [](auto v) { return es::sort_by(doubled(v), [](auto item) { return -item.price; }); },
      [](auto v) { return es::gather(v, es::use({2, 0, 1})); },
      [](auto v) { return es::scatter(v, es::use({2, 0, 1}), v); },
      [](auto v) { return es::update(v, 0, v[1]); },
      [](auto v) { return es::fill(3, v[0]); },
      [](auto v) { return es::concat(es::filter(v, [](auto item) { return item.price < 9; }), es::take(v, 1)); },
      [&](auto v) { return es::zip_with(v, es::reverse(v), dearer); },
      [&](auto v) { return es::scan(v, dearer); },
      [&](auto v) { return es::map(v, [&](auto item) { return es::fold(v, item, dearer); }); },
      [](auto v) { return es::map(v, [&](auto item) { return v[item.price % 3]; }); },
      [](auto v) { return es::stencil(v, es::boundary::clamp, [](auto at) { return at(1); }); },
      [](auto v) { return es::cond(v[0].price > 5, es::reverse(v), v); },
      [](auto v) { return es::iterate(3, v, [](auto old) { return es::reverse(doubled(old)); }); },
      [&](auto v) { return std::get<0>(es::iterate(3, std::tuple{v, es::Exp<Item>(), es::Index{0}}, shift_in)); },
      [](auto v) {
        return es::map(es::sort(v), [](auto item) { return es::Exp<Item>{es::use({5, 6})[item.price % 2]}; });
      },
  };
  for (std::size_t k = 0; k < moves.size(); ++k) {
    INFO("move ", k);
    Items items = three_items();
    Items others = three_items();
    const auto move = engine.compile([&](ItemVector v) { return moves[k](v); });
    CHECK(problem_with_refusal([&] { move.into(items, items); }) == "");
    CHECK(problem_with_refusal([&] { move.into(others, items); }) == "");
    CHECK(std::pair(items, others) == std::pair(three_items(), three_items()));
  }
}

TEST_CASE("into refuses such a move in its arguments, in captured data and within an element") {
  using namespace shop;
  Items items = three_items();
  const auto twice = es::compile([](ItemVector v) { return doubled(v); });
  const auto refused = [&](const std::function<void()>& action) {
    return problem_with_refusal(action).empty() && items == three_items();
  };
  CHECK(refused([&] { twice.into(items, es::sort(es::borrow(items))); }));
  CHECK(refused([&] { twice.into(items, es::sort(es::use(items))); }));
  CHECK(refused([&] { twice.into(items, es::View(&items[2], {3}, {-1})); }));
  CHECK(refused([&] { twice.into(std::span(items).first(2), std::span(items).last(2)); }));
  CHECK(refused([&] { es::compile([&] { return es::sort(es::borrow(items)); }).into(items); }));
  CHECK(refused([&] { es::compile([&] { return es::sort(es::use(items)); }).into(items); }));
  const auto put = es::compile([](ItemVector v, es::Exp<Item> item) { return es::update(v, 0, item); });
  CHECK(refused([&] { put.into(items, items, Item{5, "five"}); }));
  const auto second = es::compile([](ItemVector /*first*/, ItemVector v) { return v; });
  CHECK(refused([&] { second.into(items, items, Items(3)); }));

  std::vector<Offer> offers{{.first = {1, "one"}, .second = {2, "two"}}};
  const auto swap = es::compile([](es::Vector<Offer> v) {
    return es::map(v, [](auto offer) { return es::Exp<Offer>{offer.second, offer.first}; });
  });
  CHECK(problem_with_refusal([&] { swap.into(offers, offers); }) == "");
  std::vector<Offer> swapped(1);
  swap.into(swapped, offers);
  CHECK(swapped[0] == Offer{.first = {2, "two"}, .second = {1, "one"}});

  Items square{{1, "a"}, {2, "b"}, {3, "c"}, {4, "d"}};
  const auto same = es::compile([](es::Matrix<Item> m) { return m; });
  CHECK(problem_with_refusal([&] { same.into(es::column_major(square.data(), {2, 2}), es::borrow(square, {2, 2})); }) ==
        "");
}

TEST_CASE("into refuses a tensor whose structs an earlier run has moved, and takes one that kept their order") {
  using namespace shop;
  Items items = three_items();
  const auto twice = es::compile([](ItemVector v) { return doubled(v); });
  const auto sorted = es::compile([](ItemVector v) { return es::sort(v); });
  const auto refused = [&](const auto& argument) {
    return problem_with_refusal([&] { twice.into(items, argument); }).empty() && items == three_items();
  };
  CHECK(refused(es::run(es::sort(es::borrow(items)))));
  CHECK(refused(es::run(es::gather(es::use(items), es::use({2, 0, 1})))));
  CHECK(refused(es::gather(es::use(items), es::use({2, 0, 1}))));
  CHECK(refused(sorted(items)));
  CHECK(refused(twice(sorted(items))));
  CHECK(refused(twice(es::reverse(es::borrow(items)))));
  CHECK(refused(es::use(sorted(items))));
  CHECK(refused(doubled(es::use(sorted(items)))));
  CHECK(refused(es::run(doubled(es::use(sorted(items))))));
  const auto [rows, count, reversed, same] = es::run(es::use(std::vector<Ints>{{1}, {2, 3}}), es::borrow(items).size(),
                                                     es::reverse(es::borrow(items)), doubled(es::borrow(items)));
  CHECK(refused(reversed));
  const es::View backward(&items[2], {3}, {-1});
  CHECK(refused(twice(backward)));
  CHECK(refused(es::use(backward)));
  CHECK(refused(es::run(es::borrow(backward))));
  const Items others{{5, "five"}, {6, "six"}, {7, "seven"}};
  CHECK(refused(doubled(es::borrow(others))));
  CHECK(problem_with_refusal([&] { es::compile([&] { return doubled(es::borrow(others)); }).into(items); }) == "");
  std::vector<Stock> stock{{2, 20, 'b'}, {1, 10, 'a'}};
  const auto moved = es::use(es::run(es::sort(es::borrow(stock))));
  const auto mix = es::compile([&](es::Vector<Stock> own) {
    return es::zip_with(own, moved, [](auto mine, auto other) {
      other.price += mine.price;
      return other;
    });
  });
  CHECK(problem_with_refusal([&] { mix.into(stock, stock); }) == "");
  twice.into(items, twice(same));
  CHECK(items == Items{{72, "nine"}, {8, "one"}, {32, "four"}});
}

TEST_CASE("into finds undeclared members that lie where padding could, and takes no padding for them") {
  using namespace shop;
  CHECK(problem_with_reversal<Tagged>() == "");
  CHECK(problem_with_reversal<Inheriting>() == "");
  CHECK(problem_with_reversal<WithOptional>() == "");
  CHECK(problem_with_reversal<Private>() == "");
  CHECK(problem_with_reversal<std::tuple<int, Item>>() == "");
  CHECK(problem_with_reversal<Whole>() == "nothing was raised");
  Particles particles = three_particles();
  es::compile([](es::Vector<Particle> v) { return es::sort(v); }).into(particles, particles);
  CHECK(particles == Particles{three_particles()[1], three_particles()[2], three_particles()[0]});
}

TEST_CASE("into updates structs where they are, and their undeclared members stay with them") {
  using namespace shop;
  const es::Engine engine({.target = es::Target::interpreter});
  const auto priced = [](auto price) { return es::Exp<Item>{price}; };
  const auto prices = [](auto v) { return es::map(v, [](auto item) { return item.price; }); };
  const auto double_at = [&](auto state) {
    const auto [all, k] = state;
    return std::tuple{es::update(all, k, priced(all[k].price * 2)), k + 1};
  };
  const std::vector<std::pair<std::function<ItemVector(ItemVector)>, Ints>> updates{
      {[](auto v) { return doubled(v); }, {18, 2, 8}},
      {[&](auto v) { return es::map(prices(v) - es::sum(prices(v)), priced); }, {-5, -13, -10}},
      {[&](auto v) { return es::generate(3, [&](auto k) { return priced(v[k].price + v[2 - k].price); }); },
       {13, 2, 13}},
      {[&](auto v) { return es::map(es::iota(3), [&](auto k) { return v[k]; }); }, {9, 1, 4}},
      {[&](auto v) { return es::map(es::scan(prices(v), std::plus{}), priced); }, {9, 10, 14}},
      {[&](auto v) { return es::map(v, [&](auto item) { return priced(es::sum(prices(v) - item.price)); }); },
       {-13, 11, 2}},
      {[&](auto v) { return es::map(v, [&](auto item) { return priced(es::use({5, 6})[item.price % 2]); }); },
       {6, 6, 5}},
      {[&](auto v) { return es::map(v, [&](auto item) { return es::cond(item.price > 5, priced(0), item); }); },
       {0, 1, 4}},
      {[&](auto v) {
         return es::stencil(v, es::boundary::clamp, [&](auto at) { return priced(at(0).price + at(1).price); });
       },
       {10, 5, 8}},
      {[&](auto v) { return es::update(v, 1, priced(v[1].price + 1)); }, {9, 2, 4}},
      {[&](auto v) {
         const auto chosen = es::use({2, 0});
         return es::scatter(v, chosen, doubled(es::gather(v, chosen)));
       },
       {18, 1, 8}},
      {[](auto v) { return es::iterate(2, v, [](auto old) { return doubled(old); }); }, {36, 4, 16}},
      {[&](auto v) { return std::get<0>(es::iterate(2, std::tuple{v, es::Index{0}}, double_at)); }, {18, 2, 4}},
      {[](auto v) { return es::flatten(doubled(es::reshape(v, {3, 1}))); }, {18, 2, 8}},
      {[&](auto) { return es::map(es::iota<int>(3), priced); }, {0, 1, 2}},
  };
  for (std::size_t k = 0; k < updates.size(); ++k) {
    INFO("update ", k);
    Items items = three_items();
    CHECK_NOTHROW(engine.compile([&](ItemVector v) { return updates[k].first(v); }).into(items, items));
    const Ints& wanted = updates[k].second;
    CHECK(items == Items{{wanted[0], "nine"}, {wanted[1], "one"}, {wanted[2], "four"}});
  }

  std::vector<Stock> stock{{1, 10, 'a'}, {2, 20, 'b'}};
  const auto follow = es::compile([](es::Vector<Stock> v) {
    return es::map(v, [&](auto each) {
      each.price = v[1].price;
      return each;
    });
  });
  follow.into(stock, stock);
  CHECK(stock == std::vector<Stock>{{1, 20, 'a'}, {2, 20, 'b'}});

  Items items = three_items();
  const auto twice = es::compile([](ItemVector v) { return doubled(v); });
  twice.into(items, doubled(es::borrow(items)));
  twice.into(es::View(&items[2], {2}, {-2}), es::View(&items[2], {2}, {-2}));
  es::compile([&] { return doubled(es::borrow(items)); }).into(items);
  CHECK(items == Items{{144, "nine"}, {8, "one"}, {64, "four"}});
}

TEST_CASE("into other structs brings the undeclared members along") {
  using namespace shop;
  on_each([](const es::Engine& engine) {
    const Items items{{1, "a"}, {2, "b"}, {3, "c"}, {4, "d"}};
    Items others(4, {0, "other"});
    const auto twice = engine.compile([](es::Array<Item> all) { return doubled(all); });
    twice.into(others, items);
    CHECK(others == Items{{2, "a"}, {4, "b"}, {6, "c"}, {8, "d"}});
    twice.into(others, es::View(&items[3], {4}, {-1}));
    CHECK(others == Items{{8, "d"}, {6, "c"}, {4, "b"}, {2, "a"}});
    twice.into(es::column_major(others.data(), {2, 2}), es::borrow(items, {2, 2}));
    CHECK(others == Items{{2, "a"}, {6, "c"}, {4, "b"}, {8, "d"}});
    CHECK_THROWS_AS(twice.into(std::span(others).first(3), items), es::ShapeError);
  });
  std::vector<Unique> from(2);
  std::vector<Unique> to(2);
  const auto twice = es::compile([](es::Vector<Unique> v) { return doubled(v); });
  CHECK(problem_with_refusal([&] { twice.into(to, from); }) == "");
  CHECK_NOTHROW(twice.into(to, to));
}
