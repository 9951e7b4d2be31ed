#pragma once

#include <memory>

#include "targets/cuda/block_pool.h"
#include "vm/device.h"

namespace kiln::cuda {

// What the queues of one device share.
struct Resources {
  std::shared_ptr<const Gpu> gpu;
  std::shared_ptr<BlockPool> device_memory;
  std::shared_ptr<BlockPool> pinned_memory;
};

std::unique_ptr<Queue> make_stream_queue(const Resources& resources);

}  // namespace kiln::cuda
