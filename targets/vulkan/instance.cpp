#include "targets/vulkan/instance.h"

#include <mutex>

#include "vm/error.h"
#include "vm/system.h"

namespace kiln::vulkan {
namespace {

#if defined(_WIN32)
constexpr const char* kLoader = "vulkan-1.dll";
#elif defined(__ANDROID__)
constexpr const char* kLoader = "libvulkan.so";
#else
constexpr const char* kLoader = "libvulkan.so.1";
#endif

PFN_vkGetInstanceProcAddr open_loader() {
  std::string problem = "it lacks vkGetInstanceProcAddr";
  void* library = open_library(kLoader, problem);
  if (void* find = library ? find_function(library, "vkGetInstanceProcAddr") : nullptr)
    return reinterpret_cast<PFN_vkGetInstanceProcAddr>(find);
  fail(Status::DeviceError, "Vulkan is not available: its loader, {}, cannot be loaded: {}", kLoader, problem);
}

}  // namespace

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

  static const PFN_vkGetInstanceProcAddr find = open_loader();
  // This function came with version 1.1.
  if (!find(nullptr, "vkEnumerateInstanceVersion")) {
    fail(Status::DeviceError, "Vulkan is not available: its loader is older than version 1.1");
  }
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "kiln", .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  VkInstance instance = nullptr;
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"));
  check(create(&info, nullptr, &instance), "start");

  const auto destroy = [](const Instance* old) {
    old->vk.vkDestroyInstance(old->handle, nullptr);
    delete old;
  };
  std::shared_ptr<const Instance> made(new Instance{instance, {find, instance}}, destroy);
  current = made;
  return made;
}

}  // namespace kiln::vulkan
