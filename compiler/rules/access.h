#pragma once

#include <optional>

#include "compiler/schedule/nest.h"

// How a nest walks through memory. Rules for every device match on this.
namespace kiln {

// The distance in elements between what neighbouring lanes touch, when aligned runs of `lanes` positions along
// `axis` go together. Nothing if it varies or is not a constant. A buffer without a layout counts as contiguous.
std::optional<int64_t> lane_stride(const Expr& access, const Buffers& buffers, const Expr& axis, int64_t lanes);

// How far the access moves for the first step along `axis`, in the call at hand.
int64_t step_hint(const Expr& access, const Buffers& buffers, const Expr& axis);

// The axes sorted as the access nests them, outermost first.
Exprs in_memory_order(Exprs axes, const Expr& access, const Buffers& buffers);

// `innermost` and as many of the candidates as every access walks through as if they were one axis with it,
// outermost first.
Exprs contiguous_run(const Expr& innermost, Exprs candidates, const Exprs& accesses, const Buffers& buffers);

// The access into the largest buffer.
Expr largest_access(const Exprs& accesses, const Buffers& buffers);

// The reduce axes, in the order of the largest memory that they walk.
Exprs ordered_reduce_axes(const Nest& nest, const Buffers& buffers);

// The reduce axis along which neighbours on a spatial axis read some of the same elements, if there is one.
Expr sliding_axis(const Nest& nest, const Expr& spatial);

// Candidates so short that unrolling them is cheap. Their iterations then share what does not depend on them.
Exprs short_axes(const Nest& nest, const Exprs& candidates);

// An access that strides far along the lane axis, and the candidate along which it is contiguous.
struct Transpose {
  Expr access;
  Expr across;  // undefined if there is no such access
};
Transpose find_transpose(const Exprs& accesses, const Buffers& buffers, const Expr& lanes, const Exprs& candidates,
                         int64_t far = 16);

// Whether a copy of an operand, with an element for each point of the axes that it uses, is of a reasonable size.
bool is_worth_copying(const Expr& operand, const Nest& nest, const Buffers& buffers);

// A sum of products in which one factor moves along the lanes and the other is the same for all of them.
struct Contraction {
  Expr vector;  // the operand that uses the lane axis
  Expr scalar;
  Exprs rows;  // the spatial axes that only the scalar operand uses, over which the vector operand is reused
};

std::optional<Contraction> match_contraction(const Nest& nest, const Expr& lanes);

// How many neighbours along a spatial axis make up one block of cases.
int64_t grain_of(const Nest& nest, const Expr& axis);

// For each nest of a chain, the axes along which it needs just the same position of its producers, in the order of
// the last nest's axes. There, a whole grain is one position. No nest's lane axis is among them.
std::vector<Exprs> match_rows(const Group& chain, const Exprs& lane_axes);

}  // namespace kiln
