#pragma once

#include <vector>

#include "compiler/rules/cpu/domain.h"

// Contractions of operands that are narrower than their sums.
namespace kiln::cpu {

// The nests that do a contraction's work with the processor's dot products, where it has any that apply, and with
// the operand that is broadcast converted beforehand. Any other nest is given back as it is.
std::vector<Nest> adapt_contraction(Nest nest, Buffers& buffers, const CpuTarget& cpu);

// The instructions that widen a vector of weights after it is loaded, or 0 if the operand is not such weights.
int64_t widening_cost(const Domain& domain, const Expr& operand);

// Like Schedule::pack, but weights that are widened keep their type, and each of their tensors is packed on its own.
// Gives the load from the largest copy.
Expr pack_narrowly(const Domain& domain, const Expr& operand, int64_t width, const Exprs& inside);

}  // namespace kiln::cpu
