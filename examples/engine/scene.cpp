#include "scene.h"

#include "fish.frag.h"
#include "fish.vert.h"

namespace {

constexpr VkFormat kFormat = VK_FORMAT_R8G8B8A8_UNORM;
constexpr VkRect2D kWhole{{0, 0}, {Scene::kWidth, Scene::kHeight}};

VkImage create_image(Gpu& gpu) {
  VkImage image = gpu.create(vkCreateImage, vkDestroyImage,
                             {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .imageType = VK_IMAGE_TYPE_2D,
                              .format = kFormat,
                              .extent = {Scene::kWidth, Scene::kHeight, 1},
                              .mipLevels = 1,
                              .arrayLayers = 1,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                       VK_IMAGE_USAGE_TRANSFER_DST_BIT});
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(gpu.device, image, &needs);
  check(vkBindImageMemory(gpu.device, image, gpu.allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), 0));
  return image;
}

VkPipelineShaderStageCreateInfo load_shader(Gpu& gpu, VkShaderStageFlagBits stage, std::span<const uint32_t> code) {
  const VkShaderModuleCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size_bytes(), .pCode = code.data()};
  return {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
          .stage = stage,
          .module = gpu.create(vkCreateShaderModule, vkDestroyShaderModule, info),
          .pName = "main"};
}

// Each fish is an instance of one quad, whose light is added to the image.
VkPipeline create_pipeline(Gpu& gpu) {
  const VkPipelineShaderStageCreateInfo stages[] = {load_shader(gpu, VK_SHADER_STAGE_VERTEX_BIT, fish_vert),
                                                    load_shader(gpu, VK_SHADER_STAGE_FRAGMENT_BIT, fish_frag)};
  const VkVertexInputBindingDescription binding{0, sizeof(Fish), VK_VERTEX_INPUT_RATE_INSTANCE};
  const VkVertexInputAttributeDescription attributes[] = {{0, 0, VK_FORMAT_R32G32_SFLOAT, offsetof(Fish, position)},
                                                          {1, 0, VK_FORMAT_R32G32_SFLOAT, offsetof(Fish, velocity)},
                                                          {2, 0, VK_FORMAT_R32_SFLOAT, offsetof(Fish, shoal)}};
  const VkPipelineVertexInputStateCreateInfo input{
      VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO, nullptr, 0, 1, &binding, 3, attributes};
  const VkPipelineInputAssemblyStateCreateInfo assembly{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
      .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP};
  const VkViewport viewport{0, 0, Scene::kWidth, Scene::kHeight, 0, 1};
  const VkPipelineViewportStateCreateInfo viewports{
      VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &kWhole};
  const VkPipelineRasterizationStateCreateInfo raster{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
  const VkPipelineMultisampleStateCreateInfo samples{.sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                                     .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  const VkPipelineColorBlendAttachmentState add{
      .blendEnable = VK_TRUE,
      .srcColorBlendFactor = VK_BLEND_FACTOR_ONE,
      .dstColorBlendFactor = VK_BLEND_FACTOR_ONE,
      .colorWriteMask = VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_G_BIT | VK_COLOR_COMPONENT_B_BIT};
  const VkPipelineColorBlendStateCreateInfo blend{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1, .pAttachments = &add};
  const VkPipelineRenderingCreateInfo target{VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, nullptr, 0, 1, &kFormat};

  const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                          .pNext = &target,
                                          .stageCount = std::size(stages),
                                          .pStages = stages,
                                          .pVertexInputState = &input,
                                          .pInputAssemblyState = &assembly,
                                          .pViewportState = &viewports,
                                          .pRasterizationState = &raster,
                                          .pMultisampleState = &samples,
                                          .pColorBlendState = &blend,
                                          .layout = gpu.create(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                                                               {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO})};
  VkPipeline pipeline = nullptr;
  check(vkCreateGraphicsPipelines(gpu.device, nullptr, 1, &info, nullptr, &pipeline));
  return gpu.keep(pipeline, vkDestroyPipeline);
}

}  // namespace

Scene::Scene(Gpu& gpu) : image_(create_image(gpu)), pipeline_(create_pipeline(gpu)) {
  view_ = gpu.create(vkCreateImageView, vkDestroyImageView,
                     {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                      .image = image_,
                      .viewType = VK_IMAGE_VIEW_TYPE_2D,
                      .format = kFormat,
                      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}});
  constexpr VkBufferUsageFlags kUsage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  instances_ = gpu.create_buffer(Crowd::kCount * sizeof(Fish), kUsage).handle;
}

void Scene::draw(VkCommandBuffer commands, std::span<const Fish> fish) const {
  constexpr VkPipelineStageFlags kTransfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkPipelineStageFlags kDrawing = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
  vkCmdUpdateBuffer(commands, instances_, 0, fish.size_bytes(), fish.data());
  barrier(commands, kTransfer, VK_PIPELINE_STAGE_VERTEX_INPUT_BIT);
  barrier(commands, kTransfer, kDrawing, image_, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);

  const VkRenderingAttachmentInfo water{.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                        .imageView = view_,
                                        .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
                                        .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                        .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
                                        .clearValue = {{{0.02F, 0.04F, 0.1F, 1}}}};
  const VkRenderingInfo rendering{.sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                                  .renderArea = kWhole,
                                  .layerCount = 1,
                                  .colorAttachmentCount = 1,
                                  .pColorAttachments = &water};
  const VkDeviceSize start = 0;
  vkCmdBeginRendering(commands, &rendering);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline_);
  vkCmdBindVertexBuffers(commands, 0, 1, &instances_, &start);
  vkCmdDraw(commands, 4, fish.size(), 0, 0);
  vkCmdEndRendering(commands);
  // The next frame's update of the instances waits for this too.
  barrier(commands, kDrawing, kTransfer);
}

void Scene::copy_to(VkCommandBuffer commands, VkBuffer buffer) const {
  const VkBufferImageCopy whole{.imageSubresource = kColour, .imageExtent = {kWidth, kHeight, 1}};
  vkCmdCopyImageToBuffer(commands, image_, VK_IMAGE_LAYOUT_GENERAL, buffer, 1, &whole);
}
