#pragma once

#include <memory>

#include "targets/vulkan/functions.h"

namespace kiln::vulkan {

// Turns a failure of the driver's into an Error. `action` completes "Vulkan cannot ...".
void check(VkResult result, const char* action);

struct Instance {
  VkInstance handle;
  InstanceFunctions vk;
};

// kiln's own instance, which all runtimes share and which ends with the last of them.
std::shared_ptr<const Instance> open_instance();

}  // namespace kiln::vulkan
