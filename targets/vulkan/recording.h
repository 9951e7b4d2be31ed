#pragma once

#include <span>

#include "targets/vulkan/batch.h"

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
  void create_descriptor_pool();
  void record_steps();
  void record_copy(Batch::Range from, Batch::Range to);
  void record_dispatch(const Pipeline& pipeline, std::span<const Batch::Range> ranges,
                       std::span<const int32_t> constants);
  void record_barrier(VkPipelineStageFlags earlier, VkPipelineStageFlags later);

  const Gpu& gpu_;
  const Heap& heap_;
  VkCommandPool pool_;
  Batch batch_;
  Owned<VkDescriptorPool> descriptors_;
  VkCommandBuffer commands_ = nullptr;
};

}  // namespace kiln::vulkan
