#pragma once

#include <unordered_map>

#include "compiler/tir/tir.h"

namespace kiln::spirv {

// Decides which Indices are computed in 32 bits: those whose range allows it, and also variables and what is made of
// nothing but them. That leaves 64 bits to large constants and to what comes from data unchecked.
class IndexWidths {
 public:
  bool is_narrow(const Expr& index);
  // The condition on a kernel's sizes under which all those do fit.
  Expr condition_for(const tir::Kernel& kernel);

 private:
  std::unordered_map<Expr, bool> narrow_;
};

// True only if `index` is always a multiple of `factor`.
bool is_multiple(const Expr& index, int64_t factor);

}  // namespace kiln::spirv
