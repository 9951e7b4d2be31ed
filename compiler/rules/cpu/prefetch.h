#pragma once

#include "compiler/rules/cpu/domain.h"

// Requests for memory that the processor would not fetch in time by itself. Each does nothing where it does not apply.
namespace kiln::cpu {

// Weights come from memory. While tiles of `height` rows reuse one packed panel of `width`, they fetch the next, each
// an equal share.
void prefetch_next_panel(const Domain& d, const Expr& packed, const Exprs& rows, Exprs reduce, int64_t height,
                         int64_t width);

// A scalar operand that lies across the terms, such as an image in planes, is more streams than the processor follows.
void prefetch_rows(const Domain& d, const Expr& operand, const Expr& row, const Expr& plane);

// The loads of a reduction wait on each other too much to keep memory busy. The loop `at` moves by `width`.
void prefetch_ahead(const Domain& d, int64_t width, Axis at);

// A chain reads a block in its first pass and writes it in its last, while memory idles during the arithmetic between.
// So that arithmetic asks for the next block of each large tensor of its own shape.
void prefetch_next_block(const Domain& d, const Expr& row, int64_t block, Loop panels);

}  // namespace kiln::cpu
