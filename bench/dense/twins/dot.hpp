// The vectorized dot product that several twins call.
#pragma once

[[gnu::noinline]] inline double dot(const double* a, const double* b, long n) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (long k = 0; k < n; ++k) sum += a[k] * b[k];
  return sum;
}
