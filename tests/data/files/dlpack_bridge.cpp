// What `dlpack_test.py` calls with NumPy's tensors.
#include <espalier/dlpack.hpp>
#include <espalier/espalier.hpp>

namespace es = espalier;

extern "C" DLManagedTensor* running_sums(DLManagedTensor* tensor) {
  return es::to_dlpack(es::run(es::scan(es::from_dlpack<std::complex<float>>(tensor), std::plus{})));
}

extern "C" es::DLManagedTensorVersioned* versioned_running_sums(es::DLManagedTensorVersioned* tensor) {
  return es::to_dlpack_versioned(es::run(es::scan(es::from_dlpack<std::complex<float>>(tensor), std::plus{})));
}
