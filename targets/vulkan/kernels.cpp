#include "targets/vulkan/kernels.h"

#include <atomic>
#include <cstring>

#include "vm/digest.h"

namespace kiln::vulkan {
namespace {

uint64_t next_serial() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

std::string cache_key(const Gpu& gpu, const Image& image) {
  const VkPhysicalDeviceProperties& device = gpu.adapter.properties;
  const Digest driver = Digest::of(device.pipelineCacheUUID, sizeof device.pipelineCacheUUID);
  const Digest code = Digest::of(image.code);
  return fmt::format("vulkan pipeline {} {} {} {} {} {}", device.vendorID, device.deviceID, device.driverVersion,
                     driver.low, code.high, code.low);
}

std::string contents_of(const Gpu& gpu, VkPipelineCache cache) {
  size_t size = 0;
  check(gpu.vk.vkGetPipelineCacheData(gpu.handle, cache, &size, nullptr), "read a pipeline cache");
  std::string data(size, '\0');
  check(gpu.vk.vkGetPipelineCacheData(gpu.handle, cache, &size, data.data()), "read a pipeline cache");
  data.resize(size);
  return data;
}

}  // namespace

Pipeline::Pipeline(std::shared_ptr<const Gpu> gpu, const Image& image, const DiskCache& disk)
    : gpu_(std::move(gpu)),
      serial_(next_serial()),
      checks_ranges_(image.header.checks_ranges != 0),
      access_(image.access + std::string(checks_ranges_ ? 1 : 0, Image::kWritten)),
      set_layout_(*gpu_, gpu_->vk.vkDestroyDescriptorSetLayout),
      layout_(*gpu_, gpu_->vk.vkDestroyPipelineLayout),
      pipeline_(*gpu_, gpu_->vk.vkDestroyPipeline) {
  create_layouts(image.header.sizes);

  const std::string key = cache_key(*gpu_, image);
  const std::string saved = disk.load(key).value_or("");
  const VkPipelineCacheCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                       .initialDataSize = saved.size(),
                                       .pInitialData = saved.data()};
  const Owned<VkPipelineCache> cache(*gpu_, gpu_->vk.vkCreatePipelineCache, gpu_->vk.vkDestroyPipelineCache, info,
                                     "create a pipeline cache");
  create_pipeline(image, *cache);
  if (saved.empty() && disk.is_on()) disk.store(key, contents_of(*gpu_, *cache));
}

void Pipeline::create_layouts(int sizes) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (uint32_t i = 0; i < access_.size(); ++i) {
    bindings.push_back({i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT});
  }
  const VkDescriptorSetLayoutCreateInfo set{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                            .bindingCount = static_cast<uint32_t>(bindings.size()),
                                            .pBindings = bindings.data()};
  set_layout_.create("create a layout", gpu_->vk.vkCreateDescriptorSetLayout, &set);

  VkDescriptorSetLayout only_set = *set_layout_;
  const VkPushConstantRange constants{VK_SHADER_STAGE_COMPUTE_BIT, 0, static_cast<uint32_t>(4 * (1 + sizes))};
  const VkPipelineLayoutCreateInfo whole{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &only_set,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &constants};
  layout_.create("create a layout", gpu_->vk.vkCreatePipelineLayout, &whole);
}

void Pipeline::create_pipeline(const Image& image, VkPipelineCache cache) {
  std::vector<uint32_t> words(image.code.size() / 4);
  std::memcpy(words.data(), image.code.data(), 4 * words.size());
  const VkShaderModuleCreateInfo source{
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = 4 * words.size(), .pCode = words.data()};
  const Owned<VkShaderModule> module(*gpu_, gpu_->vk.vkCreateShaderModule, gpu_->vk.vkDestroyShaderModule, source,
                                     "load a kernel");

  VkPipelineShaderStageCreateInfo stage{.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                        .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                        .module = *module,
                                        .pName = "main"};
  if (image.header.needs_full_subgroups) stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = stage, .layout = *layout_};
  pipeline_.create("compile a kernel", gpu_->vk.vkCreateComputePipelines, cache, 1U, &info);
}

}  // namespace kiln::vulkan
