#include "filter.h"

namespace {

kiln::VulkanPass make_pass(const Gpu& gpu, const Gpu::Buffer& from, const Gpu::Buffer& to) {
  const kiln::Runtime runtime = kiln::vulkan_runtime(gpu.for_kiln);
  const kiln_tensor frame = kiln::tensor(KILN_UINT8, std::array<int64_t, 3>{Scene::kHeight, Scene::kWidth, 4});
  const kiln::Output input = kiln::wrap_buffer(runtime, frame, from.handle, from.usage, 0, from.size);
  kiln::Output output = kiln::wrap_buffer(runtime, frame, to.handle, to.usage, 0, to.size);
  return {make_glow(runtime, Scene::kWidth, Scene::kHeight), {&input.tensor, 1}, {&output.tensor, 1}};
}

}  // namespace

Filter::Filter(Gpu& gpu)
    : drawn_(gpu.create_buffer(Scene::kBytes, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)),
      filtered_(
          gpu.create_buffer(Scene::kBytes, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT)),
      pass_(make_pass(gpu, drawn_, filtered_)) {}

void Filter::apply(VkCommandBuffer commands, const Scene& scene, int32_t left) const {
  constexpr VkPipelineStageFlags kTransfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
  scene.copy_to(commands, drawn_.handle);
  // A pass waits for earlier transfers by itself. The barrier after it is ours.
  pass_.record(commands);
  barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | kTransfer, kTransfer);

  const VkBufferImageCopy columns{.bufferOffset = VkDeviceSize{4} * left,
                                  .bufferRowLength = Scene::kWidth,
                                  .imageSubresource = Scene::kColour,
                                  .imageOffset = {left, 0, 0},
                                  .imageExtent = {static_cast<uint32_t>(Scene::kWidth - left), Scene::kHeight, 1}};
  vkCmdCopyBufferToImage(commands, filtered_.handle, scene.image(), VK_IMAGE_LAYOUT_GENERAL, 1, &columns);
  barrier(commands, kTransfer, kTransfer);
}
