// Trains a network with one hidden layer to tell the quadrants of the plane apart, by gradient descent.
#include <espalier/espalier.hpp>

#include <iostream>

namespace es = espalier;

namespace {

using es::Axis;
using es::Range;
using Matrix = es::Matrix<float>;
using Vector = es::Vector<float>;
/// The weights and the biases of the hidden layer, and the weights of the output layer.
using Network = std::tuple<Matrix, Vector, Matrix>;

constexpr int hidden_units = 16;
constexpr int classes = 4;

Matrix softmax(const Matrix& scores) {
  const Matrix weights = es::exp(scores - es::maximum(scores, Axis{1}, es::keep_axis));
  return weights / es::sum(weights, Axis{1}, es::keep_axis);
}

/// Returns the hidden layer's activations and the probability of each class, with a row for each point.
std::tuple<Matrix, Matrix> forward(const Network& network, const Matrix& points) {
  const auto& [w, bias, v] = network;
  const Matrix hidden = es::max(es::matmul(points, w) + bias, 0);
  return {hidden, softmax(es::matmul(hidden, v))};
}

/// One step down the gradient of the mean cross-entropy.
Network improved(const Network& network, const Matrix& points, const Matrix& truth) {
  const auto& [w, bias, v] = network;
  const auto [hidden, probabilities] = forward(network, points);
  const Matrix by_score = (probabilities - truth) / es::cast<float>(points.extent(0));
  const Matrix by_hidden = es::cond(hidden > 0, es::einsum("nc,hc->nh", by_score, v), 0);
  return {w - es::einsum("ni,nh->ih", points, by_hidden), bias - es::sum(by_hidden, Axis{0}),
          v - es::einsum("nh,nc->hc", hidden, by_score)};
}

es::Vector<std::int64_t> quadrant_of(const Matrix& points) {
  return 2 * es::cast<std::int64_t>(points(Range{}, 0) > 0) + es::cast<std::int64_t>(points(Range{}, 1) > 0);
}

} // namespace

int main() {
  const Matrix training = es::random_normal<float>({512, 2}, 1);
  const Matrix truth = es::cast<float>(quadrant_of(training)(Range{}, es::new_axis) == es::iota(classes));
  const Network first{es::random_normal<float>({2, hidden_units}, 2), es::fill(hidden_units, 0.F),
                      0.1F * es::random_normal<float>({hidden_units, classes}, 3)};
  const Network trained = es::iterate(300, first, [&](auto network) { return improved(network, training, truth); });

  const Matrix unseen = es::random_normal<float>({1000, 2}, 4);
  const auto guesses = es::argmax(std::get<1>(forward(trained, unseen)), Axis{1});
  const std::int64_t right = es::run(es::count(guesses == quadrant_of(unseen)));
  std::cout << right << " of 1000 new points are classified correctly"
            << (right >= 950 ? ", so it has learned\n" : "\n");
  return right >= 950 ? 0 : 1;
}
