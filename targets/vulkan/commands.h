#pragma once

#include <span>
#include <variant>

#include "targets/vulkan/batch.h"

namespace kiln::vulkan {

inline constexpr VkPipelineStageFlags kKernels = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
inline constexpr VkPipelineStageFlags kCopies = VK_PIPELINE_STAGE_TRANSFER_BIT;
inline constexpr VkPipelineStageFlags kHost = VK_PIPELINE_STAGE_HOST_BIT;

// Orders all that the earlier stages did with any memory before all that the later ones do.
void record_barrier(const Gpu& gpu, VkCommandBuffer target, VkPipelineStageFlags earlier, VkPipelineStageFlags later);

// A batch with its buffers found, its descriptors written and barriers between its steps. It is of use for as long as
// the batch's pipelines and memory last.
class Commands {
 public:
  Commands(const Gpu& gpu, const Heap& heap, const Batch& batch);

  // Calls only vkCmd functions, so it cannot fail, and threads may do it at once.
  void record(VkCommandBuffer target) const;

 private:
  struct Barrier {
    VkPipelineStageFlags stages;
  };
  struct Copy {
    VkBuffer from;
    VkBuffer to;
    VkBufferCopy region;
  };
  struct Dispatch {
    const Pipeline* pipeline;
    VkDescriptorSet set;
    std::span<const int32_t> constants;
  };

  void create_descriptor_pool(const Batch& batch);
  void add_copy(const Heap& heap, Batch::Range from, Batch::Range to);
  VkDescriptorSet bind(const Heap& heap, const Pipeline& pipeline, std::span<const Batch::Range> ranges);
  void record(VkCommandBuffer target, const Barrier& barrier) const;
  void record(VkCommandBuffer target, const Copy& copy) const;
  void record(VkCommandBuffer target, const Dispatch& dispatch) const;

  const Gpu& gpu_;
  std::vector<int32_t> constants_;
  Owned<VkDescriptorPool> descriptors_;
  std::vector<std::variant<Barrier, Copy, Dispatch>> list_;
};

}  // namespace kiln::vulkan
