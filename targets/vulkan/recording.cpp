#include "targets/vulkan/recording.h"

#include <utility>

namespace kiln::vulkan {

Recording::Recording(const Gpu& gpu, const Heap& heap, VkCommandPool pool, Batch batch, VkQueryPool timestamps)
    : gpu_(gpu), pool_(pool), batch_(std::move(batch)), steps_(gpu, heap, batch_) {
  const DeviceFunctions& vk = gpu.vk;
  const VkCommandBufferAllocateInfo wanted{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
  check(vk.vkAllocateCommandBuffers(gpu.handle, &wanted, &commands_), "allocate a command buffer");

  try {
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vk.vkBeginCommandBuffer(commands_, &begin), "record commands");
    if (timestamps) {
      vk.vkCmdResetQueryPool(commands_, timestamps, 0, 2);
      vk.vkCmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 0);
    }
    steps_.record(commands_);
    if (timestamps) vk.vkCmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 1);
    // This one also orders the batch before whatever is submitted later.
    record_barrier(gpu, commands_, kKernels | kCopies, kKernels | kCopies | kHost);
    check(vk.vkEndCommandBuffer(commands_), "record commands");
  } catch (...) {
    vk.vkFreeCommandBuffers(gpu.handle, pool, 1, &commands_);
    throw;
  }
}

Recording::~Recording() { gpu_.vk.vkFreeCommandBuffers(gpu_.handle, pool_, 1, &commands_); }

}  // namespace kiln::vulkan
