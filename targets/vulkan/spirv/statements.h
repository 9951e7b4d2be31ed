#pragma once

#include "compiler/tir/tir.h"
#include "targets/vulkan/description.h"
#include "targets/vulkan/spirv/module.h"

namespace kiln::spirv {

// Fills in the module's entry, with the interface that Image describes.
void emit_main(Module& module, const tir::Kernel& kernel, const vulkan::Description& device);

}  // namespace kiln::spirv
