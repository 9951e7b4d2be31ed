#include "targets/vulkan/recording.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "vm/integer.h"

namespace kiln::vulkan {
namespace {

constexpr VkPipelineStageFlags kKernels = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags kCopies = VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkPipelineStageFlags kHost = VK_PIPELINE_STAGE_HOST_BIT;
constexpr char kCopyAccess[] = {Image::kRead, Image::kWritten, '\0'};

VkAccessFlags accesses_of(VkPipelineStageFlags stages) {
  VkAccessFlags accesses = 0;
  if (stages & kKernels) accesses |= VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
  if (stages & kCopies) accesses |= VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  if (stages & kHost) accesses |= VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT;
  return accesses;
}

// What the steps since the last barrier have touched. Those may all run at once.
class Footprint {
 public:
  bool conflicts_with(std::span<const Batch::Range> ranges, std::string_view access) const {
    for (size_t i = 0; i < ranges.size(); ++i) {
      const auto overlaps = [&](const Batch::Range& other) {
        return ranges[i].start < other.start + other.bytes && other.start < ranges[i].start + ranges[i].bytes;
      };
      if (std::ranges::any_of(written_, overlaps)) return true;
      if (access[i] == Image::kWritten && std::ranges::any_of(read_, overlaps)) return true;
    }
    return false;
  }

  void add(std::span<const Batch::Range> ranges, std::string_view access) {
    for (size_t i = 0; i < ranges.size(); ++i) (access[i] == Image::kWritten ? written_ : read_).push_back(ranges[i]);
  }

 private:
  std::vector<Batch::Range> read_;
  std::vector<Batch::Range> written_;
};

}  // namespace

Recording::Recording(const Gpu& gpu, const Heap& heap, VkCommandPool pool, Batch batch, VkQueryPool timestamps)
    : gpu_(gpu), heap_(heap), pool_(pool), batch_(std::move(batch)), descriptors_(gpu, gpu.vk.vkDestroyDescriptorPool) {
  const VolkDeviceTable& vk = gpu.vk;
  create_descriptor_pool();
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
    record_steps();
    if (timestamps) vk.vkCmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 1);
    // This one also orders the batch before whatever is submitted later.
    record_barrier(kKernels | kCopies, kKernels | kCopies | kHost);
    check(vk.vkEndCommandBuffer(commands_), "record commands");
  } catch (...) {
    vk.vkFreeCommandBuffers(gpu.handle, pool, 1, &commands_);
    throw;
  }
}

Recording::~Recording() { gpu_.vk.vkFreeCommandBuffers(gpu_.handle, pool_, 1, &commands_); }

void Recording::create_descriptor_pool() {
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, static_cast<uint32_t>(batch_.ranges.size())};
  const VkDescriptorPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = static_cast<uint32_t>(batch_.steps.size()),
                                        .poolSizeCount = 1,
                                        .pPoolSizes = &size};
  check(gpu_.vk.vkCreateDescriptorPool(gpu_.handle, &info, nullptr, descriptors_.address()), "allocate descriptors");
}

void Recording::record_steps() {
  const Batch::Range* next_range = batch_.ranges.data();
  const int32_t* next_constant = batch_.constants.data();
  Footprint in_flight;
  VkPipelineStageFlags previous = 0;
  for (const Batch::Step& step : batch_.steps) {
    const std::span ranges(next_range, step.ranges);
    const std::string_view access = step.pipeline ? std::string_view(step.pipeline->access()) : kCopyAccess;
    // Between kernels a barrier leaves out the copies, which makes it cheaper. So wherever kernels and copies take
    // turns there is one that covers both.
    const VkPipelineStageFlags stage = step.pipeline ? kKernels : kCopies;
    const bool takes_turn = previous != 0 && previous != stage;
    if (takes_turn || in_flight.conflicts_with(ranges, access)) {
      const VkPipelineStageFlags stages = takes_turn ? kKernels | kCopies : stage;
      record_barrier(stages, stages);
      in_flight = {};
    }
    previous = stage;
    in_flight.add(ranges, access);
    if (step.pipeline) {
      record_dispatch(*step.pipeline, ranges, {next_constant, step.constants});
    } else {
      record_copy(ranges[0], ranges[1]);
    }
    next_range += step.ranges;
    next_constant += step.constants;
  }
}

void Recording::record_copy(Batch::Range from, Batch::Range to) {
  for (uint64_t done = 0; done < from.bytes;) {
    const Heap::Place source = heap_.locate(from.start + done);
    const Heap::Place target = heap_.locate(to.start + done);
    const VkBufferCopy region{source.offset, target.offset, std::min({from.bytes - done, source.room, target.room})};
    gpu_.vk.vkCmdCopyBuffer(commands_, source.buffer, target.buffer, 1, &region);
    done += region.size;
  }
}

void Recording::record_dispatch(const Pipeline& pipeline, std::span<const Batch::Range> ranges,
                                std::span<const int32_t> constants) {
  const VolkDeviceTable& vk = gpu_.vk;
  VkDescriptorSetLayout layout = pipeline.set_layout();
  const VkDescriptorSetAllocateInfo wanted{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                           .descriptorPool = *descriptors_,
                                           .descriptorSetCount = 1,
                                           .pSetLayouts = &layout};
  VkDescriptorSet set = nullptr;
  check(vk.vkAllocateDescriptorSets(gpu_.handle, &wanted, &set), "allocate descriptors");

  std::vector<VkDescriptorBufferInfo> buffers;
  for (const auto [start, bytes] : ranges) {
    const Heap::Place place = heap_.locate(start);
    if (bytes > place.room) fail(Status::InvalidArgument, "a tensor runs past the end of its device memory");
    buffers.push_back({place.buffer, place.offset, bytes});
  }
  // A write that is longer than its binding goes on into the next ones.
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set,
                                   .descriptorCount = static_cast<uint32_t>(buffers.size()),
                                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                   .pBufferInfo = buffers.data()};
  vk.vkUpdateDescriptorSets(gpu_.handle, 1, &write, 0, nullptr);

  vk.vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle());
  vk.vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout(), 0, 1, &set, 0, nullptr);
  vk.vkCmdPushConstants(commands_, pipeline.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, constants.size_bytes(),
                        constants.data());
  const int64_t tasks = constants.front();
  const int64_t rows = div_up(tasks, gpu_.description.workgroup_count);
  vk.vkCmdDispatch(commands_, div_up(tasks, rows), rows, 1);
}

void Recording::record_barrier(VkPipelineStageFlags earlier, VkPipelineStageFlags later) {
  const VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                .srcAccessMask = accesses_of(earlier),
                                .dstAccessMask = accesses_of(later)};
  gpu_.vk.vkCmdPipelineBarrier(commands_, earlier, later, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace kiln::vulkan
