#include "display.h"

namespace {

constexpr VkPipelineStageFlags kTransfer = VK_PIPELINE_STAGE_TRANSFER_BIT;

VkSemaphore create_semaphore(Gpu& gpu) {
  return gpu.create(vkCreateSemaphore, vkDestroySemaphore, {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO});
}

// The scene's bytes are already as they should be shown, so the format must not encode them again.
VkSurfaceFormatKHR plain_format(const Gpu& gpu) {
  VkSurfaceFormatKHR formats[64];
  uint32_t count = std::size(formats);
  check(vkGetPhysicalDeviceSurfaceFormatsKHR(gpu.physical, gpu.surface, &count, formats));
  for (const VkSurfaceFormatKHR& offer : std::span(formats, count)) {
    if (offer.format == VK_FORMAT_B8G8R8A8_UNORM || offer.format == VK_FORMAT_R8G8B8A8_UNORM) return offer;
  }
  return formats[0];
}

}  // namespace

Display::Display(Gpu& gpu) : gpu_(gpu) {
  VkCommandPool pool = gpu.create(vkCreateCommandPool, vkDestroyCommandPool,
                                  {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                   VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, gpu.family});
  const VkCommandBufferAllocateInfo one{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
  for (Frame& frame : frames_) {
    check(vkAllocateCommandBuffers(gpu.device, &one, &frame.commands));
    frame.finished = gpu.create(vkCreateFence, vkDestroyFence,
                                {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, nullptr, VK_FENCE_CREATE_SIGNALED_BIT});
    frame.acquired = create_semaphore(gpu);
  }
  create_swapchain();
}

Display::~Display() { vkDeviceWaitIdle(gpu_.device); }

void Display::create_swapchain() {
  VkSurfaceCapabilitiesKHR surface;
  check(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu_.physical, gpu_.surface, &surface));
  const bool has_size = surface.currentExtent.width != UINT32_MAX;
  extent_ = has_size ? surface.currentExtent : VkExtent2D{Scene::kWidth, Scene::kHeight};
  const VkSurfaceFormatKHR format = plain_format(gpu_);
  swapchain_ = gpu_.create(vkCreateSwapchainKHR, vkDestroySwapchainKHR,
                           {.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                            .surface = gpu_.surface,
                            .minImageCount = surface.minImageCount,
                            .imageFormat = format.format,
                            .imageColorSpace = format.colorSpace,
                            .imageExtent = extent_,
                            .imageArrayLayers = 1,
                            .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                            .preTransform = surface.currentTransform,
                            .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                            .presentMode = VK_PRESENT_MODE_FIFO_KHR,
                            .oldSwapchain = swapchain_});
  uint32_t count = 0;
  check(vkGetSwapchainImagesKHR(gpu_.device, swapchain_, &count, nullptr));
  images_.resize(count);
  check(vkGetSwapchainImagesKHR(gpu_.device, swapchain_, &count, images_.data()));
  drawn_.resize(count);
  for (VkSemaphore& semaphore : drawn_) semaphore = create_semaphore(gpu_);
}

uint32_t Display::acquire_image() {
  for (uint32_t index = 0;; create_swapchain()) {
    const VkResult result =
        vkAcquireNextImageKHR(gpu_.device, swapchain_, UINT64_MAX, frames_[0].acquired, nullptr, &index);
    if (result == VK_ERROR_OUT_OF_DATE_KHR) continue;
    check(result);
    return index;
  }
}

VkCommandBuffer Display::begin_frame() {
  std::swap(frames_[0], frames_[1]);
  const Frame& frame = frames_[0];
  check(vkWaitForFences(gpu_.device, 1, &frame.finished, VK_TRUE, UINT64_MAX));
  check(vkResetFences(gpu_.device, 1, &frame.finished));
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(vkBeginCommandBuffer(frame.commands, &begin));
  return frame.commands;
}

void Display::end_frame(const Scene& scene) {
  const auto& [commands, finished, acquired] = frames_[0];
  const uint32_t index = acquire_image();
  constexpr VkImageLayout kTarget = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
  const VkOffset3D corner{static_cast<int32_t>(extent_.width), static_cast<int32_t>(extent_.height), 1};
  const VkImageBlit whole{Scene::kColour, {{}, {Scene::kWidth, Scene::kHeight, 1}}, Scene::kColour, {{}, corner}};
  barrier(commands, kTransfer, kTransfer, images_[index], VK_IMAGE_LAYOUT_UNDEFINED, kTarget);
  vkCmdBlitImage(commands, scene.image(), VK_IMAGE_LAYOUT_GENERAL, images_[index], kTarget, 1, &whole,
                 VK_FILTER_LINEAR);
  barrier(commands, kTransfer, kTransfer, images_[index], kTarget, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
  check(vkEndCommandBuffer(commands));

  const VkSubmitInfo submit{
      VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, 1, &acquired, &kTransfer, 1, &commands, 1, &drawn_[index]};
  check(vkQueueSubmit(gpu_.queue, 1, &submit, finished));
  const VkPresentInfoKHR present{
      VK_STRUCTURE_TYPE_PRESENT_INFO_KHR, nullptr, 1, &drawn_[index], 1, &swapchain_, &index};
  // The next frame deals with a swapchain that is out of date.
  if (const VkResult result = vkQueuePresentKHR(gpu_.queue, &present); result != VK_ERROR_OUT_OF_DATE_KHR)
    check(result);
}

void Display::save(const Scene& scene, const char* path) {
  const Gpu::Buffer buffer =
      gpu_.create_buffer(Scene::kBytes, VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                         VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  VkCommandBuffer commands = begin_frame();
  scene.copy_to(commands, buffer.handle);
  barrier(commands, kTransfer, VK_PIPELINE_STAGE_HOST_BIT);
  end_frame(scene);
  check(vkQueueWaitIdle(gpu_.queue));

  void* pixels = nullptr;
  check(vkMapMemory(gpu_.device, buffer.memory, 0, buffer.size, 0, &pixels));
  const std::unique_ptr<SDL_Surface, decltype(&SDL_FreeSurface)> picture(
      SDL_CreateRGBSurfaceWithFormatFrom(pixels, Scene::kWidth, Scene::kHeight, 32, 4 * Scene::kWidth,
                                         SDL_PIXELFORMAT_RGBA32),
      SDL_FreeSurface);
  check_sdl(picture && SDL_SaveBMP(picture.get(), path) == 0);
}
