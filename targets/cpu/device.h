#pragma once

#include <memory>

#include "vm/device.h"
#include "vm/workers.h"

namespace kiln {

class CpuKernel : public Kernel {
 public:
  // Runs tasks [first, last), of which there is at least one. Returns 1 if it met an index out of range, else 0.
  using Function = int32_t (*)(std::byte* const* buffers, const int64_t* sizes, std::byte* scratch, int64_t first,
                               int64_t last);

  explicit CpuKernel(Function function) : function_(function) {}
  Function function() const { return function_; }

 private:
  Function function_;
};

std::shared_ptr<Device> make_cpu_device(std::shared_ptr<Workers> workers, Allocator allocator);

}  // namespace kiln
