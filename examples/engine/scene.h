#pragma once

#include "crowd.h"
#include "gpu.h"

// Draws the fish into an image of RGBA bytes, which it leaves in the layout GENERAL and ready for transfers.
class Scene {
 public:
  static constexpr int32_t kWidth = 960;
  static constexpr int32_t kHeight = 544;
  static constexpr size_t kBytes = size_t{4} * kWidth * kHeight;
  static constexpr VkImageSubresourceLayers kColour{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};

  explicit Scene(Gpu& gpu);

  void draw(VkCommandBuffer commands, std::span<const Fish> fish) const;
  void copy_to(VkCommandBuffer commands, VkBuffer buffer) const;
  VkImage image() const { return image_; }

 private:
  VkImage image_;
  VkImageView view_;
  VkBuffer instances_;
  VkPipeline pipeline_;
};
