#include "compiler/ops/quantized/levels.h"

#include "compiler/ops/algebra.h"

namespace kiln::ops {
namespace {

Expr resign(const Expr& level) {
  return bitcast(level.dtype() == DType::Int8 ? DType::UInt8 : DType::Int8, level ^ 0x80);
}

// What `levels` was resigned from, if it was.
std::optional<Tensor> before_resigning(const Tensor& levels) {
  const Stage& stage = levels.stage();
  const std::vector<int> operands = stage.operands();
  if (stage.kind != Stage::Kind::Compute || stage.reduction || operands.size() != 1) return std::nullopt;
  const Tensor source(levels.stages(), operands.front());
  if (source.shape() != levels.shape() || !is_integer(source.dtype()) || size_of(source.dtype()) != 1) {
    return std::nullopt;
  }
  return stage.body == resign(source(stage.axes)) ? std::optional(source) : std::nullopt;
}

// `finish` gets level - zero in `dtype`, then an element of each of `others`. It all makes one stage, which is the
// form that sum_of_products looks for.
Tensor map_centered(DType dtype, const Tensor& levels, const std::optional<Tensor>& zero, std::vector<Tensor> others,
                    const std::function<Expr(const Expr&, const Exprs&)>& finish) {
  const std::optional<Tensor> source = levels.dtype() == DType::Int8 ? before_resigning(levels) : std::nullopt;
  const DType exact = size_of(levels.dtype()) <= 2 ? DType::Int32 : dtype;
  const size_t first = others.size();
  others.push_back(source.value_or(levels));
  if (zero) others.push_back(*zero);
  return map(others, [&](const Exprs& v) {
    const Expr origin = (zero ? cast(exact, v.back()) : constant(exact, 0)) + (source ? 128 : 0);
    const Expr level = cast(exact, v[first]);
    return finish(cast(dtype, origin == constant(exact, 0) ? level : level - origin), v);
  });
}

// This ends most quantized kernels, so it avoids conversions: in a sum with a float whose last bit is worth 1, the
// low bits are the nearest integer. NaN gives the lowest level.
Expr round_to_level(DType dtype, const Expr& ratio, const Expr& zero) {
  const bool is_signed = dtype == DType::Int4 || (dtype != DType::UInt4 && !is_unsigned(dtype));
  const int64_t count = is_nibble(dtype) ? 16 : int64_t{1} << (8 * size_of(dtype));
  const Expr low = cast(ratio.dtype(), (is_signed ? -count / 2 : 0) - zero);
  const Expr high = low + (count - 1);
  const Expr raised = select(ratio > low, ratio, low);
  const Expr within = select(raised < high, raised, high);
  const Expr bits = ratio.dtype() == DType::Float32 ? bitcast(DType::Int32, within + 0x1.8p23)
                                                    : cast(DType::Int32, bitcast(DType::Int64, within + 0x1.8p52));
  return cast(!is_nibble(dtype) ? dtype : is_signed ? DType::Int8 : DType::UInt8, bits + zero);
}

}  // namespace

Tensor centered(const Tensor& levels, const std::optional<Tensor>& zero) {
  return map_centered(DType::Int32, levels, zero, {}, [](const Expr& offset, const Exprs&) { return offset; });
}

Tensor dequantize(const Tensor& levels, const Tensor& scale, const std::optional<Tensor>& zero) {
  return map_centered(widened(scale.dtype()), levels, zero, {scale},
                      [&](const Expr& offset, const Exprs& v) { return cast(scale.dtype(), offset * widen(v[0])); });
}

Tensor nearest_level(DType dtype, const Tensor& ratio, const std::optional<Tensor>& zero) {
  // Dot-product instructions want activations unsigned, so those are what is stored.
  const bool is_resigned = dtype == DType::Int8 && !ratio.stage().is_constant;
  const Tensor origin = zero ? *zero : full(ratio.stages(), {}, int_constant(DType::Int32, 0));
  const Tensor levels = map(ratio, origin, [&](const Expr& v, const Expr& z) {
    return round_to_level(is_resigned ? DType::UInt8 : dtype, widen(v),
                          cast(DType::Int32, z) + (is_resigned ? 128 : 0));
  });
  return is_resigned ? resigned(levels) : levels;
}

Tensor quantize(DType dtype, const Tensor& x, const Tensor& scale, const std::optional<Tensor>& zero) {
  return nearest_level(dtype, map_wide(x, scale, std::divides()), zero);
}

Tensor resigned(const Tensor& levels) {
  const std::optional<Tensor> source = before_resigning(levels);
  return source ? *source : map(levels, resign);
}

}  // namespace kiln::ops
