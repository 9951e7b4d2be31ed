#pragma once

#include <functional>
#include <vector>

#include "compiler/expr/elementary.h"
#include "compiler/ops/axes.h"

// Arithmetic on whole tensors, broadcast as in NumPy. Each function adds a stage; fusing them is the planner's work.
namespace kiln::ops {

// ---- Precision ----

// The type in which arithmetic on `dtype` is done: float32 for the half floats.
constexpr DType widened(DType dtype) { return is_half(dtype) ? DType::Float32 : dtype; }
// The type in which any number of `dtype`s are added up.
constexpr DType summed(DType dtype) {
  if (is_float(dtype)) return widened(dtype);
  return is_unsigned(dtype) ? DType::UInt64 : DType::Int64;
}
inline Expr widen(const Expr& x) { return cast(widened(x.dtype()), x); }
Tensor cast(DType dtype, const Tensor& x);
inline Tensor widen(const Tensor& x) { return cast(widened(x.dtype()), x); }

// ---- Scalars ----

inline Expr ceil(const Expr& x) { return -floor(-x); }
inline Expr clamp(const Expr& x, const Operand& low, const Operand& high) { return min(max(x, low), high); }
// The remainder that has the divisor's sign.
Expr floored_mod(const Expr& a, const Expr& b);

// ---- Broadcasting ----

Shape broadcast_shapes(Stages& stages, const Shape& a, const Shape& b);
bool broadcasts_to(const Tensor& x, const Shape& shape);
// Where position `at` of the broadcast shape `to` falls in the shape `from`.
Indices unbroadcast(Stages& stages, const Indices& at, const Shape& to, const Shape& from);

// ---- Elementwise ----

using Unary = std::function<Expr(const Expr&)>;
using Binary = std::function<Expr(const Expr&, const Expr&)>;

Tensor map(const std::vector<Tensor>& operands, const std::function<Expr(const Exprs&)>& f);
Tensor map(const Tensor& x, const Unary& f);
Tensor map(const Tensor& a, const Tensor& b, const Binary& f);
// The same, with `f` working on widened elements and its result rounded to the first operand's dtype.
Tensor map_wide(const Tensor& x, const Unary& f);
Tensor map_wide(const Tensor& a, const Tensor& b, const Binary& f);

Tensor full(Stages& stages, Shape shape, const Expr& value);

Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor reciprocal(const Tensor& x);

// ---- Reductions ----

enum Dims : uint8_t { DropDims, KeepDims };

// These accumulate in the widened type, which is also the result's.
Tensor reduce(const Tensor& x, Axes axes, Combiner combiner, Dims dims);
inline Tensor sum(const Tensor& x, const Axes& axes, Dims dims) { return reduce(x, axes, Combiner::Sum, dims); }
inline Tensor max(const Tensor& x, const Axes& axes, Dims dims) { return reduce(x, axes, Combiner::Max, dims); }
// Integers accumulate in 64 bits, and give a result of that width.
Tensor mean(const Tensor& x, const Axes& axes, Dims dims);

// Whether `x` is what made `extreme` the result of a Min or Max reduction, in which a NaN always wins.
inline Expr attains(const Expr& x, const Expr& extreme) { return eq(x, extreme) | ne(x, x); }

// NumPy's matmul of operands with at least two axes each, in the widened type.
Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace kiln::ops
