// What `arrow_test.py` calls with pyarrow's arrays. Each function replaces the array by its result, or returns the
// message of an error.
#include <espalier/arrow.hpp>
#include <espalier/espalier.hpp>

namespace es = espalier;

namespace {

struct Track {
  float energy;
  std::int16_t charge;
  bool is_muon;
};
ESPALIER_STRUCT(Track, energy, charge, is_muon);

struct Point {
  std::array<int, 2> at;
};
ESPALIER_STRUCT(Point, at);

template <class T, class F> const char* replace(ArrowSchema* schema, ArrowArray* array, F program) {
  static std::string message;
  try {
    const auto result = es::run(program(es::from_arrow<T>(*schema, array)));
    schema->release(schema);
    es::to_arrow(result, schema, array);
    return nullptr;
  } catch (const es::Error& error) {
    return (message = error.what()).c_str();
  }
}

} // namespace

extern "C" {

const char* reversed_numbers(ArrowSchema* schema, ArrowArray* array) {
  return replace<double>(schema, array, [](auto v) { return es::reverse(v); });
}

const char* reversed_strings(ArrowSchema* schema, ArrowArray* array) {
  return replace<es::Vector<std::uint8_t>>(schema, array, [](auto v) { return es::reverse(v); });
}

const char* reversed_rows(ArrowSchema* schema, ArrowArray* array) {
  return replace<es::Vector<int>>(schema, array, [](auto v) { return es::reverse(v); });
}

const char* reversed_pages(ArrowSchema* schema, ArrowArray* array) {
  return replace<es::Vector<es::Vector<int>>>(schema, array, [](auto v) { return es::reverse(v); });
}

const char* reversed_points(ArrowSchema* schema, ArrowArray* array) {
  return replace<Point>(schema, array, [](auto v) { return es::reverse(v); });
}

const char* muons(ArrowSchema* schema, ArrowArray* array) {
  return replace<es::Vector<Track>>(schema, array, [](auto events) {
    return es::map(events, [](auto tracks) { return es::filter(tracks, [](auto track) { return track.is_muon; }); });
  });
}

const char* weighted_sums(ArrowSchema* schema, ArrowArray* array) {
  return replace<std::tuple<int, es::Vector<int>>>(
      schema, array, [](auto columns) { return std::get<0>(columns) * es::map(std::get<1>(columns), es::sum); });
}

/// Imports `values` and then changes them, which the program sees only if it made no copy.
double sum_after_write(ArrowSchema* schema, ArrowArray* array, double* values) {
  const auto rows = es::from_arrow<es::Vector<double>>(*schema, array);
  schema->release(schema);
  *values += 100;
  return es::run(es::sum(es::concat(rows)));
}

/// Returns the address of the values that it exports.
const void* export_squares(ArrowSchema* schema, ArrowArray* array) {
  const auto squares = es::run(es::iota(5) * es::iota(5));
  es::to_arrow(squares, schema, array);
  return squares.data();
}
}
