#pragma once

#include "compiler/tir/interpreter_values.h"

namespace kiln::tir {

// Runs a MatrixStep or WideMatrixStep. `workers` are all the threads of a task.
void multiply_matrices(const Kernel& kernel, const Stmt& stmt, const Workers& workers, Evaluator& values,
                       CheckedMemory& memory);

}  // namespace kiln::tir
