#pragma once

#include "compiler/tir/tir.h"
#include "targets/vulkan/description.h"
#include "targets/vulkan/image.h"

namespace kiln::spirv {

// The condition on its sizes under which a kernel is within the device's limits and features, its buffers' sizes apart.
Expr is_supported(const tir::Kernel& kernel, const vulkan::Description& device);

// For a supported kernel that has been prepared for code generation.
vulkan::Image generate(const tir::Kernel& kernel, const vulkan::Description& device);

// As in Image.
std::string access_of(const tir::Kernel& kernel);

}  // namespace kiln::spirv
