#pragma once

#include "targets/vulkan/gpu.h"
#include "targets/vulkan/image.h"
#include "vm/device.h"
#include "vm/disk_cache.h"

// The two kinds of kernel that a Vulkan queue launches.
namespace kiln::vulkan {

class Pipeline final : public Kernel {
 public:
  // The driver's own compiled form is kept in `disk`, as the data of a pipeline cache that holds this kernel alone.
  Pipeline(std::shared_ptr<const Gpu> gpu, const Image& image, const DiskCache& disk);

  // No other pipeline ever has it, though one may come to lie at the same address.
  uint64_t serial() const { return serial_; }
  // As in Image, with the error word if there is one.
  const std::string& access() const { return access_; }
  bool checks_ranges() const { return checks_ranges_; }

  VkDescriptorSetLayout set_layout() const { return *set_layout_; }
  VkPipelineLayout layout() const { return *layout_; }
  VkPipeline handle() const { return *pipeline_; }

 private:
  void create_layouts(int sizes);
  void create_pipeline(const Image& image, VkPipelineCache cache);

  std::shared_ptr<const Gpu> gpu_;
  uint64_t serial_;
  bool checks_ranges_;
  std::string access_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
};

struct FallbackKernel final : Kernel {
  bool is_fallback() const override { return true; }

  std::shared_ptr<const Kernel> on_host;
  std::string access;  // as in Image
};

}  // namespace kiln::vulkan
