#pragma once

#include <cstdint>

#include "targets/vulkan/features.h"

// What a renderer lends to kiln, and keeps alive for as long as kiln uses it. These need no header of Vulkan's.
namespace kiln::vulkan {

// As kiln_vulkan_device describes it.
struct LentDevice {
  void (*get_instance_proc_addr)();
  void* instance;
  void* physical_device;
  void* device;
  void* queue;
  uint32_t queue_family;
  Features features;
  void (*lock_queue)(void* user);
  void (*unlock_queue)(void* user);
  void* user;
};

// A range of a VkBuffer.
struct LentBuffer {
  uint64_t buffer;
  uint32_t usage;
  uint64_t offset;
  uint64_t bytes;
};

}  // namespace kiln::vulkan
