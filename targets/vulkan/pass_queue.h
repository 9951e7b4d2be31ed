#pragma once

#include "targets/vulkan/device.h"
#include "targets/vulkan/heap.h"

namespace kiln::vulkan {

std::unique_ptr<PassQueue> make_pass_queue(std::shared_ptr<const Gpu> gpu, std::shared_ptr<Heap> heap,
                                           const PassQueue* sibling);

}  // namespace kiln::vulkan
