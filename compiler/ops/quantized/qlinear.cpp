// ONNX Runtime's quantized forms of other ops: dequantize, apply the op, quantize. A quantized operand is three inputs
// in a row: levels, scale and zero point.
#include <algorithm>

#include "compiler/ops/algebra.h"
#include "compiler/ops/compose.h"
#include "compiler/ops/op.h"
#include "compiler/ops/quantized/levels.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

Tensor scale_at(const Call& call, int input) {
  call.require(call.input(input).dtype() == DType::Float32, "input {} must be float32", input);
  return full(call.stages(), {}, call.scalar(input));
}

std::optional<Tensor> zero_at(const Call& call, int input, DType dtype) {
  if (!call.has(input)) return std::nullopt;
  call.require(call.input(input).dtype() == dtype, "input {} must be {}", input, name_of(dtype));
  return full(call.stages(), {}, call.scalar(input));
}

Tensor reals_at(const Call& call, int input) {
  const Tensor levels = call.input(input);
  call.require(levels.dtype() == DType::Int8 || levels.dtype() == DType::UInt8, "input {} must be int8 or uint8",
               input);
  return dequantize(levels, scale_at(call, input + 1), zero_at(call, input + 2, levels.dtype()));
}

Tensor levels_of(const Call& call, const Tensor& y, int scale, DType dtype) {
  return quantize(dtype, y, scale_at(call, scale), zero_at(call, scale + 1, dtype));
}

Legalizer binary(const char* op) {
  return [=](const Call& call) {
    return levels_of(call, compose(op, {reals_at(call, 0), reals_at(call, 3)}), 6, call.input(0).dtype());
  };
}

Legalizer unary(const char* op) {
  return [=](const Call& call) {
    Tensor x = reals_at(call, 0);
    const bool has_channels_last = call.flag("channels_last") && x.rank() > 2;
    Axes order = axis_range(0, x.rank());
    if (has_channels_last) std::rotate(order.begin() + 1, order.end() - 1, order.end());
    const int opset = static_cast<int>(call.count("opset", kNewestOpset));
    Attributes attributes = call.node().attributes;
    attributes.try_emplace("axis", int64_t{-1});
    const Tensor y = compose_all(op, {transpose(x, order)}, attributes, 1, opset).front();

    order = axis_range(0, x.rank());
    if (has_channels_last) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    return levels_of(call, transpose(y, order), 3, call.input(0).dtype());
  };
}

// Each part is requantized on its own, so that the whole never exists as floats.
Tensor concat_op(const Call& call) {
  const size_t count = call.inputs().size();
  call.require((count - 2) % 3 == 0, "each part needs a scale and a zero point");
  Operands parts;
  for (int input = 2; input < count; input += 3) {
    parts.emplace_back(levels_of(call, reals_at(call, input), 0, call.input(2).dtype()));
  }
  return compose("Concat", parts, call.node().attributes);
}

Tensor where_op(const Call& call) {
  const Tensor y = compose("Where", {call.input(0), reals_at(call, 1), reals_at(call, 4)});
  return levels_of(call, y, 7, call.input(1).dtype());
}

}  // namespace

Family qlinear_ops() {
  constexpr Parameter kScale = untied(kFloat);
  constexpr Parameter kZero = maybe(kInteger);
  const std::vector<Parameter> one = {kInteger, kScale, kZero, kScale, kZero};
  const std::vector<Parameter> two = {kInteger, kScale, kZero, kInteger, kScale, kZero, kScale, kZero};
  return {
      {"com.microsoft.QLinearAdd", binary("Add"), two},
      {"com.microsoft.QLinearAveragePool",
       unary("AveragePool"),
       one,
       {"auto_pad", "ceil_mode", "channels_last", "count_include_pad", "kernel_shape", "pads", "strides"}},
      {"com.microsoft.QLinearConcat", concat_op, {kScale, kInteger, repeated(untied(kNumber))}, {"axis"}},
      {"com.microsoft.QLinearGlobalAveragePool", unary("GlobalAveragePool"), one, {"channels_last"}},
      {"com.microsoft.QLinearLeakyRelu", unary("LeakyRelu"), one, {"alpha"}},
      {"com.microsoft.QLinearMul", binary("Mul"), two},
      {"com.microsoft.QLinearSigmoid", unary("Sigmoid"), one},
      {"com.microsoft.QLinearSoftmax", unary("Softmax"), one, {"axis", "opset"}},
      {"com.microsoft.QLinearWhere",
       where_op,
       {untied(kBool), kInteger, kScale, kZero, kInteger, kScale, kZero, kScale, kZero}},
  };
}

}  // namespace kiln::ops
