// A radix-2 fast Fourier transform in Stockham's form, which needs no bit reversal.
#include <espalier/espalier.hpp>

#include <iostream>
#include <numbers>

namespace es = espalier;

namespace {

using es::Range;
using Signal = es::Vector<std::complex<double>>;

/// The length of `x` is a power of two. Each column of the state is the transform of the samples that are as far apart
/// as there are columns, and each step joins two such transforms into one of twice the length.
Signal fft(const Signal& x) {
  const auto join = [](auto transforms) {
    const es::Index length = transforms.extent(0);
    const es::Index half = transforms.extent(1) / 2;
    const auto twiddles = es::polar(1.0, -std::numbers::pi * es::iota<double>(length) / es::cast<double>(length));
    const auto even = transforms(Range{}, Range{0, half});
    const auto odd = transforms(Range{}, Range{half}) * twiddles(Range{}, es::new_axis);
    return es::concat(even + odd, even - odd);
  };
  return es::flatten(es::iterate(es::countr_zero(x.size()), es::reshape(x, {1, x.size()}), join));
}

/// The definition, which takes quadratic time.
Signal dft(const Signal& x) {
  const auto k = es::iota(x.size());
  const auto turns = es::cast<double>(k(Range{}, es::new_axis) * k % x.size()) / es::cast<double>(x.size());
  return es::matmul(es::polar(1.0, -2 * std::numbers::pi * turns), x);
}

} // namespace

int main() {
  const Signal x = es::complex(es::random_normal(1024, 1), es::random_normal(1024, 2));
  const double error = es::run(es::maximum(es::abs(fft(x) - dft(x))));
  std::cout << "the largest error is " << error
            << (error < 1e-10 ? ", so the transform is right\n" : ", which is wrong\n");
  return error < 1e-10 ? 0 : 1;
}
