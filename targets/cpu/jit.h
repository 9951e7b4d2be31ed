#pragma once

#include <memory>
#include <string>

#include "targets/cpu/device.h"

namespace kiln {

// Links object files into this process. Threads may share it.
class Jit {
 public:
  Jit();

  // The kernel's code is freed with it, and keeps the linker alive until then.
  std::shared_ptr<const CpuKernel> load(const std::string& object, const char* symbol) const;

 private:
  struct Linker;
  class LoadedKernel;
  std::shared_ptr<Linker> linker_;
};

}  // namespace kiln
