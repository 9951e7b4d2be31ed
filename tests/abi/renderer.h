#pragma once

#include <volk.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <span>
#include <utility>

#include "tests/abi/host.h"

namespace kiln::test {

// A host with a Vulkan device of its own, under the validation layer with synchronization validation. Any message of
// the layer that the test has not taken fails it, and that includes objects left when the device closes.
class Renderer {
 public:
  static constexpr VkBufferUsageFlags kAnyUse =
      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  static constexpr size_t kBufferBytes = 1 << 18;

  struct Buffer {
    VkBuffer handle;
    VkBufferUsageFlags usage;
    VkDeviceMemory memory;
    std::span<std::byte> bytes;

    uint64_t number() const { return reinterpret_cast<uint64_t>(handle); }
  };

  // It enables those of kiln's needs that are among `features`.
  explicit Renderer(const Host& host, int32_t features = -1);
  Renderer(const Renderer&) = delete;
  ~Renderer();

  Runtime make_runtime() const;
  // Mapped, and alive as long as the renderer.
  Buffer make_buffer(VkBufferUsageFlags usage = kAnyUse);
  // Records and submits a frame, which ends with a barrier for the host. Only `finish` waits for it.
  void submit(const std::function<void(VkCommandBuffer)>& record);
  void finish();
  std::string take_messages() { return std::exchange(messages_, ""); }

  kiln_vulkan_device device = blank<kiln_vulkan_device>();
  kiln_vulkan_needs needs = blank<kiln_vulkan_needs>();
  std::atomic<int> submissions_by_kiln = 0;

 private:
  void create_instance();
  void create_device();

  const Host& host_;
  std::string messages_;
  VkInstance instance_ = nullptr;
  VkDebugUtilsMessengerEXT messenger_ = nullptr;
  VkPhysicalDevice physical_ = nullptr;
  VkDevice device_ = nullptr;
  VkQueue queue_ = nullptr;
  std::mutex queue_mutex_;
  VkCommandPool pool_ = nullptr;
  std::vector<Buffer> buffers_;
};

}  // namespace kiln::test
