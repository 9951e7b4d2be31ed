#include "targets/vulkan/functions.h"

#include "vm/error.h"

namespace kiln::vulkan {
namespace {

PFN_vkVoidFunction found(PFN_vkVoidFunction function, const char* name) {
  if (!function) fail(Status::DeviceError, "Vulkan has no {}: kiln needs an instance of version 1.1 or later", name);
  return function;
}

}  // namespace

#define KILN_LOAD(name) name = reinterpret_cast<PFN_##name>(found(look_up(owner, #name), #name));

InstanceFunctions::InstanceFunctions(PFN_vkGetInstanceProcAddr look_up, VkInstance owner) {
  KILN_INSTANCE_FUNCTIONS(KILN_LOAD);
}

DeviceFunctions::DeviceFunctions(PFN_vkGetDeviceProcAddr look_up, VkDevice owner) { KILN_DEVICE_FUNCTIONS(KILN_LOAD); }

}  // namespace kiln::vulkan
