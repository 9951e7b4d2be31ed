#include "gpu.h"

#include <SDL_vulkan.h>

namespace {

constexpr VkAccessFlags kAnyAccess = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

VkInstance create_instance(SDL_Window* window) {
  unsigned count = 0;
  check_sdl(SDL_Vulkan_GetInstanceExtensions(window, &count, nullptr));
  std::vector<const char*> extensions(count);
  check_sdl(SDL_Vulkan_GetInstanceExtensions(window, &count, extensions.data()));
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application,
                                  .enabledExtensionCount = count,
                                  .ppEnabledExtensionNames = extensions.data()};
  VkInstance instance = nullptr;
  check(vkCreateInstance(&info, nullptr, &instance));
  return instance;
}

}  // namespace

void check(VkResult result) {
  if (result < 0) throw std::runtime_error("Vulkan failed with error " + std::to_string(result));
}

void check_sdl(bool succeeded) {
  if (!succeeded) throw std::runtime_error(SDL_GetError());
}

Gpu::Gpu(SDL_Window* window) : instance(create_instance(window)) {
  check_sdl(SDL_Vulkan_CreateSurface(window, instance, &surface));
  choose_queue_family();
  create_device();
}

Gpu::~Gpu() {
  for (; !cleanups_.empty(); cleanups_.pop_back()) cleanups_.back()();
  vkDestroyDevice(device, nullptr);
  vkDestroySurfaceKHR(instance, surface, nullptr);
  vkDestroyInstance(instance, nullptr);
}

void Gpu::choose_queue_family() {
  constexpr VkQueueFlags kWanted = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
  VkPhysicalDevice devices[16];
  uint32_t device_count = std::size(devices);
  check(vkEnumeratePhysicalDevices(instance, &device_count, devices));
  for (VkPhysicalDevice candidate : std::span(devices, device_count)) {
    physical = candidate;
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(physical, &properties);
    VkQueueFamilyProperties families[16];
    uint32_t family_count = std::size(families);
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &family_count, families);
    for (family = 0; family < family_count && properties.apiVersion >= VK_API_VERSION_1_3; ++family) {
      VkBool32 presents = VK_FALSE;
      check(vkGetPhysicalDeviceSurfaceSupportKHR(physical, family, surface, &presents));
      if (presents && (families[family].queueFlags & kWanted) == kWanted) return;
    }
  }
  throw std::runtime_error("no device with Vulkan 1.3 can draw to the window");
}

void Gpu::create_device() {
  for_kiln.get_instance_proc_addr = reinterpret_cast<kiln_any_function>(vkGetInstanceProcAddr);
  for_kiln.instance = instance;
  for_kiln.physical_device = physical;
  for_kiln.features = kiln::vulkan_needs(for_kiln).features;

  // Vulkan 1.3 includes the extensions that kiln names, which leaves only features to enable.
  const auto wants = [&](int32_t feature) -> VkBool32 { return (for_kiln.features & feature) != 0; };
  VkPhysicalDeviceVulkan13Features version13{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                             .computeFullSubgroups = wants(KILN_VULKAN_FULL_SUBGROUPS),
                                             .dynamicRendering = VK_TRUE};
  VkPhysicalDeviceVulkan12Features version12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                             .pNext = &version13,
                                             .storageBuffer8BitAccess = wants(KILN_VULKAN_STORAGE_8BIT)};
  const VkPhysicalDeviceVulkan11Features version11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                                   .pNext = &version12,
                                                   .storageBuffer16BitAccess = wants(KILN_VULKAN_STORAGE_16BIT)};
  const VkPhysicalDeviceFeatures core{.shaderFloat64 = wants(KILN_VULKAN_FLOAT64)};

  const char* swapchain = VK_KHR_SWAPCHAIN_EXTENSION_NAME;
  const float priority = 1;
  const VkDeviceQueueCreateInfo one_queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                          .queueFamilyIndex = family,
                                          .queueCount = 1,
                                          .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &version11,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &one_queue,
                                .enabledExtensionCount = 1,
                                .ppEnabledExtensionNames = &swapchain,
                                .pEnabledFeatures = &core};
  check(vkCreateDevice(physical, &info, nullptr, &device));
  vkGetDeviceQueue(device, family, 0, &queue);

  // Only one thread submits, so the queue needs no lock.
  for_kiln.device = device;
  for_kiln.queue = queue;
  for_kiln.queue_family = family;
}

VkDeviceMemory Gpu::allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags wanted) {
  VkPhysicalDeviceMemoryProperties all;
  vkGetPhysicalDeviceMemoryProperties(physical, &all);
  for (uint32_t type = 0; type < all.memoryTypeCount; ++type) {
    if ((needs.memoryTypeBits >> type & 1) == 0 || (all.memoryTypes[type].propertyFlags & wanted) != wanted) continue;
    return create(vkAllocateMemory, vkFreeMemory, {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type});
  }
  throw std::runtime_error("the device has no suitable memory");
}

Gpu::Buffer Gpu::create_buffer(VkDeviceSize size, VkBufferUsageFlags usage, VkMemoryPropertyFlags memory) {
  VkBuffer buffer = create(vkCreateBuffer, vkDestroyBuffer,
                           {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage});
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, buffer, &needs);
  const Buffer made{buffer, allocate(needs, memory), usage, size};
  check(vkBindBufferMemory(device, buffer, made.memory, 0));
  return made;
}

void barrier(VkCommandBuffer commands, VkPipelineStageFlags earlier, VkPipelineStageFlags later) {
  const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kAnyAccess, kAnyAccess};
  vkCmdPipelineBarrier(commands, earlier, later, 0, 1, &all, 0, nullptr, 0, nullptr);
}

void barrier(VkCommandBuffer commands, VkPipelineStageFlags earlier, VkPipelineStageFlags later, VkImage image,
             VkImageLayout from, VkImageLayout to) {
  const VkImageMemoryBarrier change{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .srcAccessMask = kAnyAccess,
                                    .dstAccessMask = kAnyAccess,
                                    .oldLayout = from,
                                    .newLayout = to,
                                    .image = image,
                                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  vkCmdPipelineBarrier(commands, earlier, later, 0, 0, nullptr, 0, nullptr, 1, &change);
}
