#pragma once

#include <memory>

#include "compiler/plan/backend.h"
#include "targets/vulkan/device.h"

namespace kiln {

// `host` compiles the kernels that the device cannot run. Without a device, the backend cannot load.
std::shared_ptr<Backend> make_vulkan_backend(const vulkan::Description& description,
                                             std::shared_ptr<const Backend> host, std::shared_ptr<VulkanDevice> device);

}  // namespace kiln
