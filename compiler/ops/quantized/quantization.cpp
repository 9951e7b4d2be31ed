#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
#include "compiler/ops/quantized/codes.h"
#include "compiler/ops/quantized/levels.h"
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
  return view(paired_along(given, axis), x.shape(),
              [&](const Indices& at) { return replaced(at, axis, at[axis] / block); });
}

std::optional<Tensor> zero_point(const Call& call) {
  return call.has(2) ? std::optional(spread_over(call, call.input(0), 2)) : std::nullopt;
}

DType level_dtype(const Call& call) {
  const DType implied = call.has(2) ? declared_dtype(call.input(2)) : DType::UInt8;
  const std::optional<DType> nibble = nibble_from_number(call.integer("output_dtype", 0));
  const DType dtype = nibble ? *nibble : call.find_dtype("output_dtype").value_or(implied);
  call.require(!call.has(2) || dtype == implied, "the zero point must have the type that output_dtype names");
  if (!is_integer(dtype) || size_of(dtype) > 2) fail(Status::Unsupported, "cannot quantize to {}", name_of(dtype));
  return dtype;
}

Tensor quantize_op(const Call& call) {
  const Tensor x = call.input(0);
  const DType precision = call.find_dtype("precision").value_or(call.input(1).dtype());
  if (!is_float(precision)) fail(Status::Unsupported, "cannot divide by the scale in {}", name_of(precision));
  return quantize(level_dtype(call), cast(precision, x), cast(precision, spread_over(call, x, 1)), zero_point(call));
}

// Sums run along blocks, and across channels that have a scale each. Lanes run the other way, and want a byte each.
Tensor levels_for_sums(const Call& call) {
  const Tensor x = call.input(0);
  if (!is_nibble(declared_dtype(x)) || x.rank() < 2 || call.input(1).rank() == 0) return x;
  if (call.flag("block_size")) return paired_along(x, resolve_axis(call.integer("axis", 1), x.rank()));
  const int64_t axis = call.integer("axis", 1);
  return paired_along(x, axis == 0 || axis == -x.rank() ? 1 : 0);
}

Tensor dequantize_op(const Call& call) {
  const Tensor x = levels_for_sums(call);
  const DType dtype = call.find_dtype("output_dtype").value_or(call.input(1).dtype());
  if (!is_float(dtype)) fail(Status::InvalidModel, "attribute \"output_dtype\" must name a float type");
  const Tensor scale = spread_over(call, x, 1);
  return cast(dtype, dequantize(x, scale.dtype() == dtype ? scale : cast(widened(dtype), scale), zero_point(call)));
}

// The range is widened to hold 0, so that 0 has a level of its own.
Results dynamic_quantize_op(const Call& call) {
  const Tensor x = call.input(0);
  call.require(x.dtype() == DType::Float32, "the input must be float32");
  const Axes all = axis_range(0, x.rank());
  const Tensor below = map(reduce(x, all, Combiner::Min, DropDims), [](const Expr& v) { return max(-v, 0); });
  const Tensor scale = map(max(x, all, DropDims), below, [](const Expr& high, const Expr& depth) {
    const Expr span = max(high, 0) + depth;
    return select(eq(span, 0), 1, span / 255);
  });
  const Tensor zero = quantize(DType::UInt8, below, scale, std::nullopt);
  return {quantize(DType::UInt8, x, scale, zero), scale, zero};
}

}  // namespace

Family quantization_ops() {
  const std::vector<Parameter> to_reals = {kInteger, untied(kFloat), maybe(kInteger)};
  const std::vector<Parameter> to_levels = {kNumber, untied(kNumber), maybe(untied(kInteger))};
  return {
      {"DequantizeLinear", dequantize_op, to_reals, {"axis", "block_size", "output_dtype"}},
      {"DynamicQuantizeLinear", dynamic_quantize_op, {kFloat}, {}, 3},
      {"QuantizeLinear", quantize_op, to_levels, {"axis", "block_size", "output_dtype", "precision", "saturate"}},
      {"com.microsoft.DequantizeLinear", dequantize_op, to_reals, {"axis"}},
      {"com.microsoft.QuantizeLinear", quantize_op, to_levels, {"axis"}},
  };
}

}  // namespace kiln::ops
