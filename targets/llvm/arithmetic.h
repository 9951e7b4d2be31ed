#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/expr/expr.h"

namespace kiln {

// Each op of Expr as LLVM instructions, on scalars and vectors alike.
//
// In registers a bool is an i1, and a float16 or bfloat16 is a float that has been rounded to that type.
class Arithmetic {
 public:
  explicit Arithmetic(llvm::IRBuilder<>& builder) : b_(builder) {}

  llvm::Type* register_type(DType dtype) const;
  llvm::Type* memory_type(DType dtype) const;
  llvm::Value* from_memory(DType dtype, llvm::Value* stored) const;
  llvm::Value* to_memory(DType dtype, llvm::Value* value) const;

  llvm::Value* constant(const Expr& e) const;
  // `operand` is the dtype of the last operand. All of them have the same number of lanes.
  llvm::Value* apply(Op op, DType result, DType operand, llvm::ArrayRef<llvm::Value*> args) const;

  llvm::Value* combine(Combiner combiner, DType dtype, llvm::Value* a, llvm::Value* b) const;

 private:
  llvm::Value* convert(DType to, DType from, llvm::Value* x) const;
  llvm::Value* saturate_narrow(DType to, llvm::Value* x) const;
  llvm::Value* round_to_odd_float(llvm::Value* wide) const;
  llvm::Value* round_to_odd_53_bits(bool is_signed, llvm::Value* x) const;
  llvm::Value* round_to(DType dtype, llvm::Value* x) const;
  llvm::Value* float_op(Op op, llvm::ArrayRef<llvm::Value*> args) const;
  llvm::Value* remainder(llvm::Value* x, llvm::Value* y) const;
  llvm::Value* extreme(Op op, llvm::Value* a, llvm::Value* b) const;
  llvm::Value* integer_op(Op op, DType dtype, llvm::Value* a, llvm::Value* b) const;
  llvm::Value* divide(Op op, DType dtype, llvm::Value* a, llvm::Value* b) const;
  llvm::Value* shift(Op op, bool is_signed, llvm::Value* a, llvm::Value* count) const;

  llvm::IRBuilder<>& b_;
};

}  // namespace kiln
