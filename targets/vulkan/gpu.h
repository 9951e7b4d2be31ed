#pragma once

#include <chrono>
#include <mutex>

#include "targets/vulkan/adapter.h"

namespace kiln::vulkan {

// An open logical device. Whatever holds one of its objects also holds the device. Threads may share it.
class Gpu {
 public:
  Gpu(Adapter physical, const Description& wanted)
      : adapter(std::move(physical)), description(wanted), handle(create_device(adapter, wanted)) {
    volkLoadDeviceTable(&vk, handle);
    vk.vkGetDeviceQueue(handle, adapter.queue_family, 0, &queue_);
  }
  Gpu(const Gpu&) = delete;
  ~Gpu() { vk.vkDestroyDevice(handle, nullptr); }

  // Runs the commands and waits for them. The fence must not be signalled, and is left so.
  void run(VkCommandBuffer commands, VkFence fence) const {
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    {
      const std::scoped_lock lock(queue_mutex_);
      check(vk.vkQueueSubmit(queue_, 1, &info, fence), "submit work");
    }
    // A thread that sleeps on the fence wakes later than many models take to run. A software device needs the core.
    using namespace std::chrono_literals;
    const bool polls = adapter.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
    const auto until = std::chrono::steady_clock::now() + 2ms;
    while (polls && vk.vkGetFenceStatus(handle, fence) == VK_NOT_READY && std::chrono::steady_clock::now() < until) {
    }
    check(vk.vkWaitForFences(handle, 1, &fence, VK_TRUE, UINT64_MAX), "finish its work");
    check(vk.vkResetFences(handle, 1, &fence), "reset a fence");
  }

  const Adapter adapter;
  const Description description;  // the adapter's, or less
  VkDevice_T* const handle;
  VolkDeviceTable vk{};

 private:
  VkQueue queue_ = nullptr;
  mutable std::mutex queue_mutex_;
};

// Owns an object of a device, which must outlive it.
template <class Handle>
class Owned {
 public:
  using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned(const Gpu& gpu, Destroy destroy) : device_(gpu.handle), destroy_(destroy) {}
  // For the objects whose vkCreate function takes just a description.
  Owned(const Gpu& gpu, auto create, Destroy destroy, const auto& info, const char* action) : Owned(gpu, destroy) {
    check(create(device_, &info, nullptr, &handle_), action);
  }
  Owned(const Owned&) = delete;
  ~Owned() { destroy_(device_, handle_, nullptr); }

  Handle operator*() const { return handle_; }
  Handle* address() { return &handle_; }

 private:
  VkDevice device_;
  Destroy destroy_;
  Handle handle_ = VK_NULL_HANDLE;
};

}  // namespace kiln::vulkan
