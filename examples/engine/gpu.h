#pragma once

#include <SDL.h>
#include <vulkan/vulkan.h>

#include <functional>

#include "library.h"

// Throws if a call of Vulkan's or SDL's has failed.
void check(VkResult result);
void check_sdl(bool succeeded);

// The engine's Vulkan device, made with what kiln asks for too. It keeps what it creates until it closes.
class Gpu {
 public:
  struct Buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    VkBufferUsageFlags usage;
    VkDeviceSize size;
  };

  explicit Gpu(SDL_Window* window);
  Gpu(const Gpu&) = delete;
  ~Gpu();

  template <class Info, class Handle>
  Handle create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*), const Info& info) {
    Handle handle;
    check(make(device, &info, nullptr, &handle));
    return keep(handle, destroy);
  }

  template <class Handle>
  Handle keep(Handle handle, void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*)) {
    cleanups_.emplace_back([=, this] { destroy(device, handle, nullptr); });
    return handle;
  }

  VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags wanted);
  Buffer create_buffer(VkDeviceSize size, VkBufferUsageFlags usage,
                       VkMemoryPropertyFlags memory = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);

  VkInstance instance = nullptr;
  VkSurfaceKHR surface = nullptr;
  VkPhysicalDevice physical = nullptr;
  VkDevice device = nullptr;
  uint32_t family = 0;
  VkQueue queue = nullptr;
  kiln_vulkan_device for_kiln{sizeof for_kiln};

 private:
  void choose_queue_family();
  void create_device();

  std::vector<std::function<void()>> cleanups_;
};

// Both order all that the earlier stages did before all that the later ones do. The second also changes a layout.
void barrier(VkCommandBuffer commands, VkPipelineStageFlags earlier, VkPipelineStageFlags later);
void barrier(VkCommandBuffer commands, VkPipelineStageFlags earlier, VkPipelineStageFlags later, VkImage image,
             VkImageLayout from, VkImageLayout to);
