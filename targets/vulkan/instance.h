#pragma once

#include <volk.h>

#include <memory>

namespace kiln::vulkan {

// Turns a failure of the driver's into an Error. `action` completes "Vulkan cannot ...".
void check(VkResult result, const char* action);

// The functions that volk loads for an instance are variables of this library. They stay true because there is at
// most one instance at a time, which all runtimes share and which ends with the last of them.
std::shared_ptr<VkInstance_T> open_instance();

}  // namespace kiln::vulkan
