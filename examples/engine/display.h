#pragma once

#include "scene.h"

// The swapchain, and the frames in flight.
class Display {
 public:
  explicit Display(Gpu& gpu);
  Display(const Display&) = delete;
  // Waits for the frames, after which what they use may go.
  ~Display();

  // Waits until a frame's command buffer is free, and begins it.
  VkCommandBuffer begin_frame();
  // Submits it, and shows the scene.
  void end_frame(const Scene& scene);
  // Waits for the last frame, and writes it as a BMP file.
  void save(const Scene& scene, const char* path);

 private:
  struct Frame {
    VkCommandBuffer commands;
    VkFence finished;
    VkSemaphore acquired;
  };

  void create_swapchain();
  uint32_t acquire_image();

  Gpu& gpu_;
  std::array<Frame, 2> frames_{};  // the current one first
  VkSwapchainKHR swapchain_ = nullptr;
  VkExtent2D extent_{};
  std::vector<VkImage> images_;
  std::vector<VkSemaphore> drawn_;  // for each image
};
