#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/expr/expr.h"
#include "compiler/rules/cpu/cpu_rules.h"

namespace kiln {

// total + dot(a, b) for Op::DotBytes or Op::DotHalves, in the processor's instructions. All three are scalars, or
// vectors of one length that fit a register.
llvm::Value* add_dot_product(llvm::IRBuilder<>& builder, const CpuTarget& cpu, Op dot, llvm::Value* total,
                             llvm::Value* a, llvm::Value* b);

}  // namespace kiln
