// DLPack on the host and the GPU. `files/dlpack_test.py` exchanges tensors with NumPy itself.
#include "support/configurations.hpp"

#include <espalier/dlpack.hpp>

namespace {

/// Another library's tensor, which counts the calls of its deleter.
struct Foreign {
  Foreign(void* data, DLDataType type, Longs extents, Longs steps = {})
      : shape(std::move(extents)), strides(std::move(steps)) {
    managed.dl_tensor = {.data = data,
                         .device = {.device_type = kDLCPU, .device_id = 0},
                         .ndim = static_cast<int>(shape.size()),
                         .dtype = type,
                         .shape = shape.data(),
                         .strides = strides.empty() ? nullptr : strides.data(),
                         .byte_offset = 0};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensor* self) { ++static_cast<Foreign*>(self->manager_ctx)->deletions; };
  }

  Longs shape, strides;
  DLManagedTensor managed{};
  int deletions = 0;
};

constexpr DLDataType int32{.code = kDLInt, .bits = 32, .lanes = 1};

} // namespace

TEST_CASE("a DLPack tensor is read where it is, and deleted once, after its last use") {
  Ints data{0, 1, 2, 3, 4, 5, 6};
  Foreign foreign(data.data(), int32, {2, 3}, {1, 2});
  foreign.managed.dl_tensor.byte_offset = sizeof(int);
  {
    const auto doubled = es::from_dlpack<int>(&foreign.managed) * 2;
    data[6] = 10;
    expect(doubled, {2, 6, 10, 4, 8, 20}, {2, 3});
    CHECK(foreign.deletions == 0);
  }
  CHECK(foreign.deletions == 1);

  Foreign dense(data.data(), int32, {2, 2});
  const es::Tensor<int> snapshot = es::run(es::from_dlpack<int>(&dense.managed));
  CHECK(dense.deletions == 1);
  es::compile([](es::Array<int> a) { return a + 5; }).into(es::view_dlpack<int>(dense.managed.dl_tensor), snapshot);
  CHECK(data == Ints{5, 6, 7, 8, 4, 5, 10});
  CHECK(snapshot.to_vector() == Ints{0, 1, 2, 3});
}

TEST_CASE("a result leaves as a DLPack tensor that keeps it alive") {
  DLManagedTensor* managed = es::to_dlpack(es::run(es::iota<float>({2, 3})));
  const DLTensor& tensor = managed->dl_tensor;
  CHECK(tensor.device.device_type == kDLCPU);
  CHECK(std::tuple(tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes) == std::tuple(kDLFloat, 32, 1));
  CHECK(Longs(tensor.shape, tensor.shape + tensor.ndim) == Longs{2, 3});
  CHECK(Longs(tensor.strides, tensor.strides + tensor.ndim) == Longs{3, 1});
  CHECK(static_cast<const float*>(tensor.data)[5] == 5);
  managed->deleter(managed);
}

TEST_CASE("bool passes as uint8, and comes with the code of later versions too") {
  expect(es::from_dlpack<bool>(es::to_dlpack(es::run(es::iota(3) > 0))), {false, true, true});
  std::vector<std::uint8_t> bytes{0, 1, 2};
  Foreign as_bytes(bytes.data(), {.code = kDLUInt, .bits = 8, .lanes = 1}, {3});
  expect(es::count(es::from_dlpack<bool>(&as_bytes.managed)), 2);
  Foreign as_bool(bytes.data(), {.code = 6, .bits = 8, .lanes = 1}, {2});
  expect(es::from_dlpack<bool>(&as_bool.managed), {false, true});
}

TEST_CASE("DLPack tensors stay on the GPU") {
  const es::Tensor<int, 2> owner = gpu().run(es::iota<int>({2, 3}));
  DLManagedTensor* managed = es::to_dlpack(owner);
  CHECK(managed->dl_tensor.device.device_type == kDLCUDA);
  CHECK(managed->dl_tensor.data == owner.device_data());
  std::swap(managed->dl_tensor.shape[0], managed->dl_tensor.shape[1]);
  std::swap(managed->dl_tensor.strides[0], managed->dl_tensor.strides[1]);
  const es::Array<int> turned = es::from_dlpack<int>(managed);
  expect(turned, {0, 3, 1, 4, 2, 5});
  CHECK(gpu().run(es::sum(turned)) == 15);
  expect(es::from_dlpack<int>(es::to_dlpack(owner)), {0, 1, 2, 3, 4, 5});
}

TEST_CASE("a DLPack tensor that is refused stays the caller's") {
  int one = 1;
  Foreign foreign(&one, int32, {1});
  const auto take = [&] { es::from_dlpack<int>(&foreign.managed); };
  CHECK(problem_with_error<es::FormatError>([&] { es::from_dlpack<float>(&foreign.managed); },
                                            "holds int32, not float32") == "");
  foreign.shape[0] = -1;
  CHECK(problem_with_error<es::ShapeError>(take, "is negative") == "");
  foreign.managed.dl_tensor.device.device_type = kDLMetal;
  CHECK(problem_with_error<es::DeviceError>(take, "must be on the host or a CUDA GPU") == "");
  foreign.managed.dl_tensor.dtype.lanes = 4;
  CHECK(problem_with_error<es::FormatError>(take, "int32x4") == "");
  CHECK(foreign.deletions == 0);
}

TEST_CASE("a versioned export is read-only, and another major version is refused") {
  es::DLManagedTensorVersioned* managed = es::to_dlpack_versioned(es::run(es::iota<int>(4)));
  CHECK(es::run(es::sum(es::borrow(es::view_dlpack<const int>(*managed)))) == 6);
  CHECK(problem_with_error<es::FormatError>([&] { es::view_dlpack<int>(*managed); }, "the tensor is read-only") == "");
  managed->version.major = 2;
  CHECK(problem_with_error<es::FormatError>([&] { es::from_dlpack<int>(managed); }, "is of DLPack 2") == "");
  managed->version.major = 1;
  CHECK(es::run(es::maximum(es::from_dlpack<int>(managed))) == 3);
}
