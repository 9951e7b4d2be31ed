#pragma once

#include <memory>

#include "compiler/plan/backend.h"
#include "targets/cpu/processor.h"

namespace llvm {
class Function;
}

namespace kiln {

// Defines a CpuKernel::Function.
llvm::Function* define_kernel(llvm::Module& module, const tir::Kernel& kernel, const CpuTarget& cpu);

std::shared_ptr<Backend> make_cpu_backend(const Processor& processor);

}  // namespace kiln
