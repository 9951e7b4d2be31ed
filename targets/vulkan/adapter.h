#pragma once

#include <string>
#include <vector>

#include "targets/vulkan/description.h"
#include "targets/vulkan/instance.h"

namespace kiln::vulkan {

// A physical device that can run kiln's kernels.
struct Adapter {
  std::shared_ptr<VkInstance_T> instance;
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

// Makes a logical device with one queue, and with the features and extensions that `wanted` counts on.
VkDevice create_device(const Adapter& adapter, const Description& wanted);

}  // namespace kiln::vulkan
