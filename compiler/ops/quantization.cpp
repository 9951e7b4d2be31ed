#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

// A scale or zero point, which holds for the whole of x, for a position on an axis, or for a block along that axis.
Tensor spread_over(const Call& call, const Tensor& x, int input) {
  const Tensor given = call.input(input);
  const std::string role = fmt::format("input {}", input);
  const bool is_blocked = call.flag("block_size");
  if (!is_blocked && call.stages().holds(eq(product(given.shape()), 1))) return reshape(given, {});

  const int axis = resolve_axis(call.integer("axis", 1), x.rank());
  if (!is_blocked) {
    call.require_shape(given, {x.dim(axis)}, role);
    return along(given, axis, x.rank());
  }
  const int64_t block = call.count("block_size");
  call.require_shape(given, replaced(x.shape(), axis, ceil_div(x.dim(axis), block)), role);
  return view(given, x.shape(), [&](const Indices& at) { return replaced(at, axis, at[axis] / block); });
}

// Rounds ties to even before the zero point is added. The cast saturates.
Tensor quantize_op(const Call& call) {
  const Tensor x = call.input(0);
  const DType implied = call.has(2) ? call.input(2).dtype() : DType::UInt8;
  const DType dtype = call.find_dtype("output_dtype").value_or(implied);
  call.require(!call.has(2) || dtype == implied, "the zero point must have the type that output_dtype names");
  if (!is_integer(dtype) || size_of(dtype) > 2) fail(Status::Unsupported, "cannot quantize to {}", name_of(dtype));
  const DType precision = call.find_dtype("precision").value_or(call.input(1).dtype());
  if (!is_float(precision)) fail(Status::Unsupported, "cannot divide by the scale in {}", name_of(precision));

  const Tensor ratio = map_wide(cast(precision, x), cast(precision, spread_over(call, x, 1)), std::divides());
  Tensor level = map(widen(ratio), round);
  if (call.has(2)) level = level + cast(level.dtype(), spread_over(call, x, 2));
  return cast(dtype, level);
}

Tensor dequantize_op(const Call& call) {
  const Tensor x = call.input(0);
  const DType dtype = call.find_dtype("output_dtype").value_or(call.input(1).dtype());
  if (!is_float(dtype)) fail(Status::InvalidModel, "attribute \"output_dtype\" must name a float type");

  const DType working = widened(dtype);
  Tensor level = cast(working, x);
  if (call.has(2)) level = level - cast(working, spread_over(call, x, 2));
  return cast(dtype, level * cast(working, spread_over(call, x, 1)));
}

}  // namespace

Family quantization_ops() {
  return {
      {"DequantizeLinear",
       dequantize_op,
       {kInteger, untied(kFloat), maybe(kInteger)},
       {"axis", "block_size", "output_dtype"}},
      {"QuantizeLinear",
       quantize_op,
       {kNumber, untied(kNumber), maybe(untied(kInteger))},
       {"axis", "block_size", "output_dtype", "precision", "saturate"}},
  };
}

}  // namespace kiln::ops
