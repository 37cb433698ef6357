// Compiles common mistakes with libclang. The first error of each must be ours, and say what to write instead.
#include <clang-c/Index.h>
#include <doctest/doctest.h>

#include <memory>
#include <string>
#include <vector>

namespace {

constexpr const char* prelude = R"(#include <espalier/espalier.hpp>
#include <complex>
#include <ostream>
#include <span>
#include <vector>
namespace es = espalier;
struct Pixel { float red; };
ESPALIER_STRUCT(Pixel, red);
void use(es::Exp<int> i, es::Exp<float> x, es::Vector<int> ints, es::Vector<float> v, es::Matrix<float> m,
         std::vector<float>& data, std::ostream& out) {
)";

class Compiler {
public:
  Compiler() {
    CXUnsavedFile file = source("");
    const std::vector arguments{"-std=c++20", "-I" SOURCE_FOLDER "/runtime/include", "-I" SOURCE_FOLDER "/dsl/include",
                                "-I" SOURCE_FOLDER "/jit/include", "-resource-dir=" CLANG_RESOURCES};
    const unsigned options = CXTranslationUnit_PrecompiledPreamble | CXTranslationUnit_CreatePreambleOnFirstParse;
    unit_.reset(clang_parseTranslationUnit(index_.get(), file.Filename, arguments.data(),
                                           static_cast<int>(arguments.size()), &file, 1, options));
    REQUIRE(unit_ != nullptr);
  }

  /// The first error message, or "" if `statements` compile.
  std::string first_error(const std::string& statements) {
    CXUnsavedFile file = source(statements);
    REQUIRE(clang_reparseTranslationUnit(unit_.get(), 1, &file, 0) == 0);
    std::string message;
    for (unsigned k = 0; k < clang_getNumDiagnostics(unit_.get()) && message.empty(); ++k) {
      CXDiagnostic diagnostic = clang_getDiagnostic(unit_.get(), k);
      const CXString text = clang_getDiagnosticSpelling(diagnostic);
      if (clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error) message = clang_getCString(text);
      clang_disposeString(text);
      clang_disposeDiagnostic(diagnostic);
    }
    return message;
  }

private:
  /// The source takes the name of a real file, because libclang would otherwise parse the headers again each time.
  CXUnsavedFile source(const std::string& statements) {
    text_ = prelude + statements + "\n}\n";
    return {.Filename = SOURCE_FOLDER "/tests/support/main.cpp", .Contents = text_.c_str(), .Length = text_.size()};
  }

  std::string text_;
  std::unique_ptr<void, decltype(&clang_disposeIndex)> index_{clang_createIndex(0, 0), clang_disposeIndex};
  std::unique_ptr<CXTranslationUnitImpl, decltype(&clang_disposeTranslationUnit)> unit_{nullptr,
                                                                                        clang_disposeTranslationUnit};
};

struct Mistake {
  const char* code;
  const char* advice;
};

constexpr Mistake mistakes[] = {
    {"es::grad(i, [](auto k) { return es::cast<float>(k); });", "not by integers"},
    {"es::grad(v, [](auto a) { return a * a; });", "a gradient is that of one float or double"},
    {"es::grad(data, [](auto a) { return a; });", "es::use(data)"},
    {"es::jacobian(m, [](auto a) { return a; });", "this takes a vector"},
    {"if (x > 0) {}", "write es::cond(c, a, b)"},
    {"while (i < 3) {}", "es::while_loop"},
    {"es::map(v, [](auto e) { return e > 0 ? e : -e; });", "write es::cond(c, a, b)"},
    {"if (v > 0) {}", "es::all(mask)"},
    {"static_cast<float>(i);", "write es::cast<T>(e)"},
    {"ints * 0.5;", "a floating number does not meet an integer expression"},
    {"ints + v;", "these element types do not meet"},
    {"i + x;", "these element types do not meet"},
    {"es::Exp<float>{i};", "write es::cast<T>(x)"},
    {"auto w = v; w = ints;", "write es::cast<T>(a)"},
    {"es::rows(m) + 1;", "elements are rows"},
    {"es::scan(v, es::sum);", "an operator is std::plus{}"},
    {"es::use(es::DeviceSpan(data.data(), 1));", "write es::borrow(span)"},
    {"es::zip_with(v, m, es::min);", "does not broadcast"},
    {"m(es::Range{});", "one index or Range per axis"},
    {"v[es::Range{0, 4, i}];", "the step of a Range is a C++ integer"},
    {"v[es::Range{x}];", "must be an integer"},
    {"es::gather(v, es::zip(ints, ints));", "at most one member per axis"},
    {"es::scatter(m, es::zip(ints, v), 0);", "indices must be integers"},
    {"es::update(es::rows(m), {es::Range{1}}, 0);", "elements of this array are rows"},
    {"es::for_loop(0, 3, 0, [](auto n, auto) { return n; });", "write es::Index{0}"},
    {"es::recurrence(v, es::rows(m), [](auto rows, auto) { return rows; });", "cannot be a nested array"},
    {"es::recurrence(m, es::rows(m), [](auto rows, auto) { return rows; });", "the state of each line is a scalar"},
    {"es::einsum(\"i,i\", v, data);", "einsum takes its string and then arrays"},
    {"es::lower_bound(es::rows(m), v);", "write es::index_of"},
    {"es::combinations<2>(es::rows(m));", "a tuple cannot hold rows"},
    {"es::split(es::rows(m), 0);", "for rows, map it over them"},
    {"es::parse<int>(v);", "parse takes one row of bytes"},
    {"m(0);", "one index per axis"},
    {"v(0, 1);", "one index per axis"},
    {"v[x];", "must be an integer"},
    {"es::gather(v, v);", "indices must be integers"},
    {"es::rows(v);", "write es::unconcat(v, lengths)"},
    {"es::inner_product(es::replicate(m, 2), m, 0, es::min, es::max);", "inner_product takes vectors and matrices"},
    {"es::matmul(es::Array<float, 0>(), m);", "at least one axis"},
    {"es::transpose(v);", "transpose takes a matrix"},
    {"es::filter(v, [](auto e) { return e; });", "a condition must be bool"},
    {"es::sum(data);", "es::borrow(data)"},
    {"es::map(data, es::sqrt);", "es::borrow(data)"},
    {"es::map([](auto e) { return e; }, v);", "the arrays come first"},
    {"es::map(v, [](float e) { return e; });", "this function cannot take these arguments"},
    {"es::zip_with(v, v, [](auto e) { return e; });", "this function cannot take these arguments"},
    {"es::generate({2, 2}, [](es::Index k) { return k; });", "this function cannot take these arguments"},
    {"es::sqrt(ints);", "takes float or double"},
    {"v % 2;", "es::fmod"},
    {"es::sum(es::rows(m));", "es::map(rows, f)"},
    {"es::borrow(std::vector<int>{1});", "write es::use(data)"},
    {"std::vector<bool> bits; es::borrow(bits);", "write es::use(data)"},
    {"es::iterate(3, 0, [](auto k) { return k + 1; });", "write es::Index{0}"},
    {"es::iterate(3, v, [](auto a) { return es::sum(a); });", "wrong rank"},
    {"es::iterate(3, i, [&](auto) { return x; });", "write es::cast<T>(x)"},
    {"es::while_loop(v, [](auto a) { return a > 0; }, es::sqrt);", "es::any(mask)"},
    {"es::stencil(m, es::boundary::wrap, [](auto at) { return at(1); });", "one offset per axis"},
    {"es::stencil(v, es::boundary::wrap, [&](auto at) { return at(i); });", "offsets are C++ integers"},
    {"es::stencil(v, 0.F, [](auto at) { return at(1); });", "write es::boundary::constant(v)"},
    {"es::stencil(data, es::boundary::wrap, [](auto at) { return at(1); });", "the grids come first"},
    {"es::iterate_until(v, es::largest_change(), es::sqrt);", "a condition must be bool"},
    {"es::iterate_until(v, es::any, es::sqrt);", "write es::while_loop"},
    {"es::converged(0)(es::zip(v, v));", "tuples have no distance"},
    {"es::compile([](auto a) { return a; });", "they cannot be auto"},
    {"es::compile([](es::Vector<double> a) { return a; })(data);", "another element type"},
    {"es::compile([](es::Matrix<float> a) { return a; })(data);", "es::borrow(data, {h, w})"},
    {"es::Exp<std::complex<float>> z; z < z;", "complex numbers have no order"},
    {"struct Point { float x; }; es::borrow(std::span<Point>());", "ESPALIER_STRUCT"},
    {"es::borrow(es::View(data.data(), {2}, {1}), {1, 2});", "has a shape of its own"},
    {"es::save_npy(\"v.npy\", v);", "es::run(a)"},
    {"es::save_png(\"m.png\", es::run(m));", "es::cast<std::uint8_t>"},
    {"int n; es::compile([](es::Vector<float> a) { return a.size(); }).into(n, data);", "a variable of its type"},
    {"v[0] = 1;", "es::update"},
    {"m(0, 1) = x;", "es::update"},
    {"es::rows(m)[0] = v;", "es::update"},
    {"es::get<0>(es::zip(v, v)[0]) = x;", "a new tuple"},
    {"es::Vector<Pixel>()[0] = Pixel{};", "es::update"},
    {"es::Vector<Pixel>()[0].red = x;", "es::update"},
    {"out << v;", "es::run(e)"},
    {"out << x;", "es::print(x)"},
    {"es::print(v);", "print shows scalars"},
};

} // namespace

TEST_CASE("each common mistake fails to compile, with advice") {
  Compiler compiler;
  REQUIRE(compiler.first_error("es::run(es::sum(v * x), ints + i, m(0, 1), es::borrow(data));") == "");
  for (const Mistake& mistake : mistakes) {
    const std::string error = compiler.first_error(mistake.code);
    INFO(std::string(mistake.code), " gives: ", error);
    CHECK(error.find(mistake.advice, error.find("espalier: ")) != std::string::npos);
  }
}
