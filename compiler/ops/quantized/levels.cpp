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

}  // namespace

Tensor centered(const Tensor& levels, const std::optional<Tensor>& zero) {
  return map_centered(DType::Int32, levels, zero, {}, [](const Expr& offset, const Exprs&) { return offset; });
}

Tensor dequantize(const Tensor& levels, const Tensor& scale, const std::optional<Tensor>& zero) {
  return map_centered(widened(scale.dtype()), levels, zero, {scale},
                      [&](const Expr& offset, const Exprs& v) { return cast(scale.dtype(), offset * widen(v[0])); });
}

Tensor nearest_level(DType dtype, const Tensor& ratio, const std::optional<Tensor>& zero) {
  Tensor level = map(widen(ratio), round);
  const Tensor origin = zero ? cast(level.dtype(), *zero) : full(ratio.stages(), {}, constant(level.dtype(), 0));
  // Dot-product instructions want activations unsigned, so those are what is stored.
  if (dtype == DType::Int8 && !level.stage().is_constant) {
    return resigned(cast(DType::UInt8, level + map(origin, [](const Expr& v) { return v + 128; })));
  }
  if (zero) level = level + origin;
  if (dtype == DType::Int4) return map(level, [](const Expr& v) { return cast(DType::Int8, clamp(v, -8, 7)); });
  if (dtype == DType::UInt4) return map(level, [](const Expr& v) { return cast(DType::UInt8, min(v, 15)); });
  return cast(dtype, level);
}

Tensor quantize(DType dtype, const Tensor& x, const Tensor& scale, const std::optional<Tensor>& zero) {
  return nearest_level(dtype, map_wide(x, scale, std::divides()), zero);
}

Tensor resigned(const Tensor& levels) {
  const std::optional<Tensor> source = before_resigning(levels);
  return source ? *source : map(levels, resign);
}

}  // namespace kiln::ops
