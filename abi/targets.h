#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "targets/cpu/instruction_set.h"
#include "targets/vulkan/lent.h"
#include "vm/device.h"
#include "vm/disk_cache.h"
#include "vm/workers.h"

// The kinds of device that exist. A name is a kind, perhaps with a variant: "cpu:avx2".
namespace kiln::api {

struct DeviceOptions {
  std::shared_ptr<Workers> workers;
  const Allocator& allocator;
  const DiskCache& disk;
  std::optional<vulkan::LentDevice> vulkan;
};

struct OpenDevice {
  std::shared_ptr<Device> device;
  const InstructionSet* instruction_set = nullptr;  // if the name keeps the CPU to one
};

struct DeviceEntry {
  std::string name;
  std::string description;
};

struct DeviceName {
  std::string_view kind;
  std::string_view variant;
};

// Refuses a kind that does not exist.
DeviceName parse_device_name(std::string_view name);

std::vector<DeviceEntry> list_devices();
OpenDevice open_device(std::string_view name, const DeviceOptions& options);

}  // namespace kiln::api
