#include "nested_baselines.hpp"

#include "../examples/balancing_by_hand.hpp"

#include <omp.h>

#include <cmath>

namespace {

template <bool Simd> double row_product(const SparseMatrix& matrix, In<double> x, std::size_t row) {
  const auto begin = static_cast<std::size_t>(matrix.offsets[row]);
  const auto end = static_cast<std::size_t>(matrix.offsets[row + 1]);
  const double* const values = matrix.values.data();
  const std::int32_t* const columns = matrix.columns.data();
  const double* const factors = x.data();
  double sum = 0;
  if constexpr (Simd) {
#pragma omp simd reduction(+ : sum)
    for (std::size_t k = begin; k < end; ++k) sum += values[k] * factors[columns[k]];
  } else {
    for (std::size_t k = begin; k < end; ++k) sum += values[k] * factors[columns[k]];
  }
  return sum;
}

template <omp_sched_t Schedule, int Chunk, bool Simd>
void sparse_product(const SparseMatrix& matrix, In<double> x, Out<double> y) {
  omp_set_schedule(Schedule, Chunk);
#pragma omp parallel for schedule(runtime)
  for (std::size_t row = 0; row < y.size(); ++row) y[row] = row_product<Simd>(matrix, x, row);
}

/// A hash table with open addressing, which is kept at most half full.
template <class T> class SumTable {
public:
  void add(std::int32_t key, T value) {
    std::size_t place = (static_cast<std::uint64_t>(key) * 0x9e3779b97f4a7c15U) >> shift_;
    while (slots_[place].is_taken && slots_[place].key != key) place = (place + 1) & (slots_.size() - 1);
    Slot& slot = slots_[place];
    slot.sum += value;
    if (slot.is_taken) return;
    slot.is_taken = true;
    slot.key = key;
    if (2 * ++size_ > slots_.size()) grow();
  }

  template <class Use> void each(const Use& use) const {
    for (const Slot& slot : slots_) {
      if (slot.is_taken) use(slot.key, slot.sum);
    }
  }

private:
  struct Slot {
    std::int32_t key = 0;
    bool is_taken = false;
    T sum = 0;
  };

  void grow() {
    SumTable larger;
    larger.slots_.resize(2 * slots_.size());
    larger.shift_ = shift_ - 1;
    each([&](std::int32_t key, T sum) { larger.add(key, sum); });
    *this = std::move(larger);
  }

  std::vector<Slot> slots_ = std::vector<Slot>(4096);
  int shift_ = 52;
  std::size_t size_ = 0;
};

template <class T> KeyedSums<T> keyed_sums(In<std::int32_t> keys, In<T> values) {
  std::vector<SumTable<T>> tables(static_cast<std::size_t>(omp_get_max_threads()));
#pragma omp parallel
  {
    SumTable<T> own;
#pragma omp for schedule(static) nowait
    for (std::size_t k = 0; k < keys.size(); ++k) own.add(keys[k], values[k]);
    tables[static_cast<std::size_t>(omp_get_thread_num())] = std::move(own);
  }
  for (const SumTable<T>& other : std::span(tables).subspan(1))
    other.each([&](std::int32_t key, T sum) { tables[0].add(key, sum); });
  KeyedSums<T> sums;
  tables[0].each([&](std::int32_t key, T sum) { sums.emplace_back(key, sum); });
  return sums;
}

void forces(const Bodies& bodies, float softening, std::array<Out<float>, 3> out) {
  const float* const x = bodies.x.data();
  const float* const y = bodies.y.data();
  const float* const z = bodies.z.data();
  const float* const mass = bodies.mass.data();
  const std::size_t count = bodies.x.size();
#pragma omp parallel for
  for (std::size_t i = 0; i < count; ++i) {
    float fx = 0;
    float fy = 0;
    float fz = 0;
#pragma omp simd simdlen(16) reduction(+ : fx, fy, fz)
    for (std::size_t j = 0; j < count; ++j) {
      const float dx = x[j] - x[i];
      const float dy = y[j] - y[i];
      const float dz = z[j] - z[i];
      const float square = (dx * dx) + (dy * dy) + (dz * dz) + softening;
      const float scale = mass[j] / (square * std::sqrt(square));
      fx += dx * scale;
      fy += dy * scale;
      fz += dz * scale;
    }
    out[0][i] = fx;
    out[1][i] = fy;
    out[2][i] = fz;
  }
}

} // namespace

const NestedBaselines& NESTED_BASELINES() {
  static constexpr NestedBaselines baselines{
      {sparse_product<omp_sched_static, 0, false>, sparse_product<omp_sched_static, 0, true>,
       sparse_product<omp_sched_dynamic, 256, false>, sparse_product<omp_sched_dynamic, 256, true>,
       sparse_product<omp_sched_guided, 16, false>, sparse_product<omp_sched_guided, 16, true>},
      balance_sequentially,
      balance_with_openmp,
      keyed_sums<std::int64_t>,
      keyed_sums<double>,
      forces};
  return baselines;
}
