#pragma once

#include "targets/vulkan/commands.h"

namespace kiln::vulkan {

// A batch as a command buffer, which may run again for as long as the batch's pipelines and memory last.
class Recording {
 public:
  // Queries 0 and 1 of `timestamps`, if it is given, get the times before and after the steps.
  Recording(const Gpu& gpu, const Heap& heap, VkCommandPool pool, Batch batch, VkQueryPool timestamps = nullptr);
  Recording(const Recording&) = delete;
  ~Recording();

  const Batch& batch() const { return batch_; }
  VkCommandBuffer commands() const { return commands_; }

 private:
  const Gpu& gpu_;
  VkCommandPool pool_;
  Batch batch_;
  Commands steps_;
  VkCommandBuffer commands_ = nullptr;
};

}  // namespace kiln::vulkan
