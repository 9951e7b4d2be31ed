#pragma once

#include <string>

#include "targets/llvm/emitter.h"

namespace kiln {

bool has_wide_steps(const tir::Kernel& kernel);

// Adds the statements that only a GPU has.
class PtxEmitter final : public Emitter {
 public:
  PtxEmitter(llvm::IRBuilder<>& builder, const tir::Kernel& kernel, int capability)
      : Emitter(builder, kernel, {.narrow_indices = true, .argument_alignment = 16}), capability_(capability) {}

 private:
  void emit_collective(const tir::Stmt& stmt) override;
  void barrier();
  void async_copy(const tir::Stmt& stmt);
  llvm::Value* shuffle(llvm::Value* x, int64_t distance);
  void exchange(const tir::Stmt& stmt);

  llvm::CallInst* inline_ptx(llvm::Type* result, const std::string& text, const std::string& constraints,
                             llvm::ArrayRef<llvm::Value*> args);
  void update_accumulators(std::span<const Expr> accumulators, const std::string& text, std::vector<llvm::Value*> args,
                           bool reads_memory);
  llvm::Value* factor_word(const Expr& start, int word);
  void matrix_step(const Exprs& operands);
  void wide_matrix_step(const Exprs& operands);

  int capability_;
};

}  // namespace kiln
