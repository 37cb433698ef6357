// Eigen's matrices in and out, with Eigen's own arithmetic as the oracle.
#include "support/configurations.hpp"

#include <espalier/eigen.hpp>

#include <unistd.h>

#include <filesystem>

namespace {

template <class Dense> void expect_same(const Dense& dense, Here here = Here::current()) {
  const Eigen::Matrix<int, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> rows = dense;
  const Longs shape = Dense::IsVectorAtCompileTime ? Longs{dense.size()} : Longs{dense.rows(), dense.cols()};
  expect(es::borrow(dense), Ints(rows.data(), rows.data() + rows.size()), shape, here);
}

Eigen::MatrixXi numbered(int rows, int columns) {
  return Eigen::MatrixXi::NullaryExpr(rows, columns,
                                      [](Eigen::Index i, Eigen::Index j) { return static_cast<int>((10 * i) + j); });
}

} // namespace

TEST_CASE("Eigen's matrices, blocks and maps are borrowed") {
  Eigen::MatrixXi m = numbered(4, 5);
  expect_same(m);
  expect_same(m.transpose());
  expect_same(m.block(1, 2, 3, 2));
  expect_same(m.row(2));
  expect_same(m.col(3).tail(2));
  expect_same(m.diagonal());
  expect_same(Eigen::Map<const Eigen::Matrix2i, 0, Eigen::Stride<7, 2>>(m.data()));
  expect_same(Eigen::MatrixXi(0, 3));
  const auto total = es::sum(es::borrow(m.row(0)));
  const auto copy = es::use(m);
  m(0, 0) = 90;
  expect(total, 100);
  expect(copy(0, 0), 0);
  expect(es::use(Eigen::Vector3f(1, 2, 3)), {1, 2, 3});
}

TEST_CASE("compiled functions take Eigen's matrices and write to them") {
  on_each([](const es::Engine& engine) {
    const auto multiply = engine.compile([](es::Matrix<int> a, es::Matrix<int> b) { return es::matmul(a, b); });
    const Eigen::MatrixXi a = numbered(3, 4);
    const Eigen::MatrixXi b = numbered(4, 2);
    const Eigen::MatrixXi wanted = a.lazyProduct(b);
    const es::Tensor<int, 2> product = multiply(a, b);
    CHECK(es::as_eigen(product).data() == product.data());
    CHECK((es::as_eigen(product) == wanted));
    Eigen::MatrixXi out(3, 2);
    multiply.into(out, a, b);
    CHECK((out == wanted));
    out = Eigen::MatrixXi::Zero(5, 5);
    multiply.into(out.block(1, 2, 3, 2), a, b);
    CHECK((out.block(1, 2, 3, 2) == wanted));
    CHECK(out.sum() == wanted.sum());
    const auto sums = engine.run(es::sum(es::borrow(a), es::Axis{1}));
    CHECK((es::as_eigen(sums) == Eigen::Vector3i(6, 46, 86)));
  });
}

TEST_CASE("Eigen's vectors and matrices go to files, and come back") {
  const std::filesystem::path path = std::filesystem::temp_directory_path() / ("eigen" + std::to_string(getpid()));
  const auto reloaded = [&](const auto& data) {
    es::save_npy(path, data);
    return es::run(es::load_npy<int>(path));
  };
  const Eigen::MatrixXi m = numbered(3, 4);
  const es::Tensor<int> matrix = reloaded(m);
  CHECK((es::as_eigen(matrix) == m));
  const es::Tensor<int> row = reloaded(m.row(1));
  CHECK((Eigen::VectorXi(es::as_eigen(row)) == Eigen::Vector4i(10, 11, 12, 13)));
  CHECK(reloaded(std::vector{7, 8}).to_vector() == Ints{7, 8});
  const es::Tensor<int> cube = reloaded(es::View(m.data(), {2, 2, 2}, {4, 2, 1}));
  CHECK(problem_with_error<es::ShapeError>([&] { es::as_eigen(cube); }, "as_eigen: an array has rank 3") == "");
  const std::vector<std::uint8_t> samples{1, 2, 3, 4, 5, 6};
  es::save_png(path, es::column_major(samples.data(), {2, 3}));
  expect(es::flatten(es::load_png(path)), {1, 3, 5, 2, 4, 6});
  std::filesystem::remove(path);
}
