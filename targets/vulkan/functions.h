#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

// The driver's functions that kiln calls. Each instance and device has a table of its own, as a renderer's may come
// from another loader, or through other layers.
namespace kiln::vulkan {

#define KILN_INSTANCE_FUNCTIONS(X)        \
  X(vkCreateDevice)                       \
  X(vkDestroyInstance)                    \
  X(vkEnumerateDeviceExtensionProperties) \
  X(vkEnumeratePhysicalDevices)           \
  X(vkGetDeviceProcAddr)                  \
  X(vkGetPhysicalDeviceFeatures2)         \
  X(vkGetPhysicalDeviceMemoryProperties)  \
  X(vkGetPhysicalDeviceProperties)        \
  X(vkGetPhysicalDeviceProperties2)       \
  X(vkGetPhysicalDeviceQueueFamilyProperties)

#define KILN_DEVICE_FUNCTIONS(X)   \
  X(vkAllocateCommandBuffers)      \
  X(vkAllocateDescriptorSets)      \
  X(vkAllocateMemory)              \
  X(vkBeginCommandBuffer)          \
  X(vkBindBufferMemory)            \
  X(vkCmdBindDescriptorSets)       \
  X(vkCmdBindPipeline)             \
  X(vkCmdCopyBuffer)               \
  X(vkCmdDispatch)                 \
  X(vkCmdPipelineBarrier)          \
  X(vkCmdPushConstants)            \
  X(vkCmdResetQueryPool)           \
  X(vkCmdWriteTimestamp)           \
  X(vkCreateBuffer)                \
  X(vkCreateCommandPool)           \
  X(vkCreateComputePipelines)      \
  X(vkCreateDescriptorPool)        \
  X(vkCreateDescriptorSetLayout)   \
  X(vkCreateFence)                 \
  X(vkCreatePipelineCache)         \
  X(vkCreatePipelineLayout)        \
  X(vkCreateQueryPool)             \
  X(vkCreateShaderModule)          \
  X(vkDestroyBuffer)               \
  X(vkDestroyCommandPool)          \
  X(vkDestroyDescriptorPool)       \
  X(vkDestroyDescriptorSetLayout)  \
  X(vkDestroyDevice)               \
  X(vkDestroyFence)                \
  X(vkDestroyPipeline)             \
  X(vkDestroyPipelineCache)        \
  X(vkDestroyPipelineLayout)       \
  X(vkDestroyQueryPool)            \
  X(vkDestroyShaderModule)         \
  X(vkEndCommandBuffer)            \
  X(vkFreeCommandBuffers)          \
  X(vkFreeMemory)                  \
  X(vkGetBufferMemoryRequirements) \
  X(vkGetDeviceQueue)              \
  X(vkGetFenceStatus)              \
  X(vkGetPipelineCacheData)        \
  X(vkGetQueryPoolResults)         \
  X(vkMapMemory)                   \
  X(vkQueueSubmit)                 \
  X(vkResetFences)                 \
  X(vkUpdateDescriptorSets)        \
  X(vkWaitForFences)

#define KILN_DECLARE(name) PFN_##name name;

struct InstanceFunctions {
  InstanceFunctions(PFN_vkGetInstanceProcAddr look_up, VkInstance owner);
  KILN_INSTANCE_FUNCTIONS(KILN_DECLARE)
};

struct DeviceFunctions {
  DeviceFunctions(PFN_vkGetDeviceProcAddr look_up, VkDevice owner);
  KILN_DEVICE_FUNCTIONS(KILN_DECLARE)
};

#undef KILN_DECLARE

}  // namespace kiln::vulkan
