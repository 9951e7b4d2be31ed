#pragma once

#include <vector>

#include "compiler/rules/cpu/domain.h"

// Contractions of operands that are narrower than their sums.
namespace kiln::cpu {

// The nests that do a contraction's work with the processor's dot products, where it has any that apply, and with
// the operand that is broadcast converted beforehand. Any other nest is given back as it is.
std::vector<Nest> adapt_contraction(Nest nest, Buffers& buffers, const CpuTarget& cpu);

// The instructions that widen a vector of the operand after it is loaded, if any do.
int64_t widening_cost(const Domain& domain, const Expr& operand);

// Like Schedule::pack, but weights that are widened keep their type, and each of their tensors is packed on its own.
// Gives the load from the largest copy.
Expr pack_narrowly(const Domain& domain, const Expr& operand, int64_t width, const Exprs& inside);

// The whole schedule of a lone contraction, if it has many rows and weights that are costly to widen.
std::optional<Schedule> widen_by_panels(const Group& group, const CpuTarget& cpu);

}  // namespace kiln::cpu
