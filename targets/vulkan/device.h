#pragma once

#include <memory>
#include <string>
#include <vector>

#include "targets/vulkan/description.h"
#include "targets/vulkan/image.h"
#include "vm/device.h"
#include "vm/disk_cache.h"

namespace kiln {

class VulkanDevice : public Device {
 public:
  virtual const vulkan::Description& description() const = 0;
  virtual std::shared_ptr<const Kernel> load(const vulkan::Image& image) = 0;
  // Wraps a kernel of the host's so that this device's queues can launch it.
  virtual std::shared_ptr<const Kernel> adopt(const vulkan::Image& image, std::shared_ptr<const Kernel> on_host) = 0;
};

struct VulkanOptions {
  int ordinal = 0;
  bool is_minimal = false;       // use no more of the device than every device has
  std::shared_ptr<Device> host;  // runs the fallback kernels
  DiskCache disk;
};

// A line on each device in the order of the ordinals, real GPUs first. None if there is no loader or no driver.
std::vector<std::string> list_vulkan_devices();
std::shared_ptr<VulkanDevice> open_vulkan_device(VulkanOptions options);

}  // namespace kiln
