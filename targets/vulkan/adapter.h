#pragma once

#include <string>
#include <vector>

#include "targets/vulkan/instance.h"
#include "targets/vulkan/lent.h"

namespace kiln::vulkan {

// A physical device that can run kiln's kernels.
struct Adapter {
  std::shared_ptr<const Instance> instance;
  VkPhysicalDevice handle = nullptr;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  uint32_t queue_family = 0;
  uint32_t timestamp_bits = 0;
  Description description;

  // As in "llvmpipe (LLVM 15.0.6, 256 bits), software, Vulkan 1.3".
  std::string summary() const;
};

// Discrete GPUs first, and software last. It throws if there is no loader or no driver.
std::vector<Adapter> find_adapters();
// A renderer's physical device. With no logical device yet, the queue family is the first that can compute.
Adapter lent_adapter(const LentDevice& lent);

// Makes a logical device with one queue.
VkDevice create_device(const Adapter& adapter, Features wanted);

}  // namespace kiln::vulkan
