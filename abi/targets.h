#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/plan/backend.h"
#include "vm/disk_cache.h"

// The one place that knows which kinds of device exist. A name is a kind, perhaps with a variant: "cpu:avx2".
namespace kiln::api {

struct DeviceOptions {
  int threads;
  const DiskCache& disk;
  bool allow_tf32;
};

struct OpenDevice {
  std::shared_ptr<Device> device;
  std::shared_ptr<const Backend> backend;
};

struct DeviceEntry {
  std::string name;
  std::string description;
};

std::vector<DeviceEntry> list_devices();
OpenDevice open_device(std::string_view name, const DeviceOptions& options);
// For showing code: the device need not be present.
std::shared_ptr<const Backend> open_backend(std::string_view name);

}  // namespace kiln::api
