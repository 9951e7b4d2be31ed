#pragma once

#include <vector>

#include "compiler/te/stages.h"

// Lists with an entry for each axis: shapes and positions alike.
namespace kiln::ops {

using Axes = std::vector<int>;

// Resolves a user's axis, which counts from the end if it is negative.
int resolve_axis(int64_t axis, int rank);
// The same for several, in their order. None may repeat.
Axes resolve_axes(Stages& stages, const Exprs& axes, int rank);
// first, ..., end - 1.
Axes axis_range(int first, int end);
Axes other_axes(const Axes& axes, int rank);

Exprs pick(const Exprs& list, const Axes& axes);
Exprs head(const Exprs& list, int count);
Exprs tail(const Exprs& list, int first);
Exprs join(std::initializer_list<Exprs> lists);
Exprs replaced(Exprs list, int axis, const Expr& entry);
// The list that has `chosen` at `axes`, and `others` elsewhere.
Exprs interleave(const Exprs& others, const Axes& axes, const Exprs& chosen);

bool is_empty(Stages& stages, const Shape& shape);

// Between a position and its row-major offset.
Expr flatten_index(const Indices& at, const Shape& shape);
Indices unflatten_index(Expr offset, const Shape& shape);

}  // namespace kiln::ops
