#include "targets/cuda/device.h"

#include "targets/cuda/kernel.h"
#include "targets/cuda/queue.h"
#include "vm/error.h"

namespace kiln {
namespace cuda {
namespace {

int device_count() {
  int count = 0;
  driver().device_count(&count);
  return count;
}

Ordinal find_device(int index) {
  Ordinal device = 0;
  driver().device_get(&device, index);
  return device;
}

CudaProperties read_properties(int ordinal) {
  const Ordinal device = find_device(ordinal);
  const Driver& cu = driver();
  const auto attribute = [&](int which) {
    int value = 0;
    cu.device_attribute(&value, which, device);
    return value;
  };
  char name[256] = {};
  cu.device_name(name, sizeof name - 1, device);
  int version = 0;
  cu.version(&version);
  return {.name = name,
          .compute_capability = attribute(kCapabilityMajor) * 10 + attribute(kCapabilityMinor),
          .multiprocessors = attribute(kMultiprocessors),
          .shared_bytes = attribute(kSharedBytesOnRequest),
          .driver_version = version,
          .ordinal = ordinal};
}

Resources make_resources(Ordinal device) {
  constexpr size_t kIdleShareOfDevice = 32;
  constexpr size_t kIdlePinnedBytes = size_t{16} << 20;
  size_t device_bytes = 0;
  driver().device_memory(&device_bytes, device);
  const auto gpu = std::make_shared<const Gpu>(device);
  return {gpu, std::make_shared<BlockPool>(gpu, BlockPool::Side::Device, device_bytes / kIdleShareOfDevice),
          std::make_shared<BlockPool>(gpu, BlockPool::Side::PinnedHost, kIdlePinnedBytes)};
}

class DriverDevice final : public CudaDevice {
 public:
  explicit DriverDevice(int ordinal)
      : properties_(read_properties(ordinal)), resources_(make_resources(find_device(ordinal))) {}

  bool is_host() const override { return false; }
  size_t buffer_alignment() const override { return 16; }
  Memory allocate(size_t bytes) override { return resources_.device_memory->allocate(bytes); }
  std::unique_ptr<Queue> make_queue() override { return make_stream_queue(resources_); }

  const CudaProperties& properties() const override { return properties_; }
  std::string assemble(const PtxKernel& kernel) override { return assemble_image(resources_.gpu, kernel); }
  std::shared_ptr<const Kernel> load(const std::string& image) override {
    return std::make_shared<LoadedKernel>(resources_.gpu, image);
  }

 private:
  CudaProperties properties_;
  Resources resources_;
};

}  // namespace
}  // namespace cuda

std::vector<CudaProperties> list_cuda_devices() {
  std::vector<CudaProperties> all;
  const int count = cuda::driver().problem.empty() ? cuda::device_count() : 0;
  for (int i = 0; i < count; ++i) all.push_back(cuda::read_properties(i));
  return all;
}

std::shared_ptr<CudaDevice> open_cuda_device(int ordinal) {
  const std::string& problem = cuda::driver().problem;
  if (!problem.empty()) fail(Status::DeviceError, "CUDA is not available: {}", problem);
  if (const int count = cuda::device_count(); ordinal < 0 || ordinal >= count) {
    fail(Status::DeviceError, "there is no CUDA device {}: the driver sees {}", ordinal, count);
  }
  return std::make_shared<cuda::DriverDevice>(ordinal);
}

}  // namespace kiln
