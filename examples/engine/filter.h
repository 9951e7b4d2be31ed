#pragma once

#include "scene.h"

// Runs the glow network over the scene, on the engine's device and in its command buffer.
class Filter {
 public:
  explicit Filter(Gpu& gpu);

  // The columns before `left` stay as they were drawn.
  void apply(VkCommandBuffer commands, const Scene& scene, int32_t left) const;

 private:
  Gpu::Buffer drawn_;
  Gpu::Buffer filtered_;
  kiln::VulkanPass pass_;  // serves all the frames in flight
};
