#pragma once

#include "targets/vulkan/heap.h"
#include "vm/device.h"

namespace kiln::vulkan {

// A queue that gathers all its work until `finish` and submits it at once. Fallback kernels run on `host`.
std::unique_ptr<Queue> make_batch_queue(std::shared_ptr<const Gpu> gpu, std::shared_ptr<Heap> heap,
                                        std::shared_ptr<Device> host);

}  // namespace kiln::vulkan
