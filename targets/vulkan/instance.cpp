#define VOLK_IMPLEMENTATION
#include "targets/vulkan/instance.h"

#include <mutex>

#include "vm/error.h"

namespace kiln::vulkan {

void check(VkResult result, const char* action) {
  const auto refuse = [&](Status status, const std::string& cause) {
    fail(status, "Vulkan cannot {}: {}", action, cause);
  };
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return refuse(Status::OutOfMemory, "the host is out of memory");
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return refuse(Status::OutOfMemory, "the device is out of memory");
    case VK_ERROR_TOO_MANY_OBJECTS: return refuse(Status::OutOfMemory, "the device allows no more allocations");
    case VK_ERROR_DEVICE_LOST: return refuse(Status::DeviceError, "the device was lost; open it and load anew");
    case VK_ERROR_INCOMPATIBLE_DRIVER: return refuse(Status::DeviceError, "no driver is installed");
    default:
      if (result < 0) refuse(Status::DeviceError, fmt::format("the driver gave error {}", static_cast<int>(result)));
  }
}

std::shared_ptr<const Instance> open_instance() {
  static std::mutex mutex;
  static std::weak_ptr<const Instance> current;
  const std::scoped_lock lock(mutex);
  if (std::shared_ptr<const Instance> shared = current.lock()) return shared;

  if (!vkGetInstanceProcAddr && volkInitialize() != VK_SUCCESS) {
    fail(Status::DeviceError, "Vulkan is not available: its loader, libvulkan.so.1, cannot be loaded");
  }
  if (volkGetInstanceVersion() < VK_API_VERSION_1_1) {
    fail(Status::DeviceError, "Vulkan is not available: its loader is older than version 1.1");
  }
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "kiln", .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  VkInstance instance = nullptr;
  check(vkCreateInstance(&info, nullptr, &instance), "start");

  const auto destroy = [](const Instance* old) {
    old->vk.vkDestroyInstance(old->handle, nullptr);
    delete old;
  };
  std::shared_ptr<const Instance> made(new Instance{instance, {vkGetInstanceProcAddr, instance}}, destroy);
  current = made;
  return made;
}

}  // namespace kiln::vulkan
