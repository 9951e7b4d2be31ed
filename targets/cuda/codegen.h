#pragma once

#include "compiler/tir/tir.h"
#include "targets/llvm/machine.h"

namespace kiln {

// A module in the form that PtxKernel describes. The numbers are 90 for sm_90, and 78 for PTX 7.8.
std::string generate_ptx(const tir::Kernel& kernel, int capability, int ptx_version, CodeForm form);

}  // namespace kiln
