#include "compiler/ops/activation.h"

#include <numbers>

#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"

namespace kiln::ops {
namespace {

Expr hard_swish(const Expr& x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }
Expr mish(const Expr& x) { return x * tanh(softplus(x)); }
Expr swish(const Expr& x, double alpha) { return x * sigmoid(alpha == 1 ? x : alpha * x); }
Expr celu(const Expr& x, double alpha) { return select(x < 0, alpha * (exp(x / alpha) - 1), x); }
Expr gelu_erf(const Expr& x) { return 0.5 * x * (1 + erf(x * (1 / std::numbers::sqrt2))); }

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for a negative u.
Expr gelu_tanh(const Expr& x) {
  constexpr double kSqrtTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(2 * kSqrtTwoOverPi * (x + 0.044715 * x * x * x));
}

Legalizer plain(Expr (*f)(const Expr&)) {
  return [=](const Call& call) { return map_wide(call.input(0), f); };
}

Legalizer with_alpha(Expr (*f)(const Expr&, double), float fallback) {
  return [=](const Call& call) {
    return map_wide(call.input(0), [&](const Expr& x) { return f(x, call.real("alpha", fallback)); });
  };
}

Tensor hard_sigmoid_op(const Call& call) {
  const double alpha = call.real("alpha", 0.2F);
  const double beta = call.real("beta", 0.5F);
  return map_wide(call.input(0), [&](const Expr& x) { return hard_sigmoid(x, alpha, beta); });
}

Tensor selu_op(const Call& call) {
  const double alpha = call.real("alpha", 1.67326319F);
  const double gamma = call.real("gamma", 1.05070102F);
  return map_wide(call.input(0), [&](const Expr& x) { return gamma * elu(x, alpha); });
}

Unary gelu_of(const Call& call) {
  return call.choice("approximate", {"none", "tanh"}) == "tanh" ? gelu_tanh : gelu_erf;
}

Tensor gelu_op(const Call& call) { return map_wide(call.input(0), gelu_of(call)); }

Tensor gated(const Call& call, const Unary& activation) {
  call.require_shape(call.input(1), call.input(0).shape(), "like the gate, the value");
  return map_wide(call.input(0), call.input(1), [&](const Expr& gate, const Expr& x) { return activation(gate) * x; });
}

Tensor geglu_op(const Call& call) { return gated(call, gelu_of(call)); }

Tensor swiglu_op(const Call& call) {
  return gated(call, [&](const Expr& gate) { return swish(gate, call.real("alpha", 1)); });
}

Tensor prelu_op(const Call& call) {
  call.require(broadcasts_to(call.input(1), call.input(0).shape()), "the slope must broadcast to the input's shape");
  return map_wide(call.input(0), call.input(1),
                  [](const Expr& x, const Expr& slope) { return select(x < 0, slope * x, x); });
}

Tensor shrink_op(const Call& call) {
  const double bias = call.real("bias", 0);
  const double threshold = call.real("lambd", 0.5F);
  return map_wide(call.input(0), [&](const Expr& element) {
    const Expr x = is_float(element.dtype()) ? element : cast(DType::Float64, element);
    return select(x < -threshold, x + bias, select(x > threshold, x - bias, 0));
  });
}

// The bounds are attributes before opset 11. Where they cross, the upper one wins.
Tensor clip_op(const Call& call) {
  return map_wide(call.input(0), [&](Expr x) {
    if (call.has(1)) x = max(x, widen(call.scalar(1)));
    if (const auto low = call.find<float>("min")) x = max(x, *low);
    if (call.has(2)) x = min(x, widen(call.scalar(2)));
    if (const auto high = call.find<float>("max")) x = min(x, *high);
    return x;
  });
}

}  // namespace

Expr relu(const Expr& x) { return max(x, 0); }
Expr sigmoid(const Expr& x) { return 1 / (1 + exp(-x)); }
Expr softplus(const Expr& x) { return relu(x) + log1p(exp(-abs(x))); }
Expr softsign(const Expr& x) { return x / (1 + abs(x)); }
Expr elu(const Expr& x, double alpha) { return select(x < 0, alpha * (exp(x) - 1), x); }
Expr leaky_relu(const Expr& x, double alpha) { return select(x < 0, alpha * x, x); }
Expr thresholded_relu(const Expr& x, double alpha) { return select(x > alpha, x, 0); }
Expr hard_sigmoid(const Expr& x, double alpha, double beta) { return clamp(alpha * x + beta, 0, 1); }

Family activation_ops() {
  return {
      {"Celu", with_alpha(celu, 1), {kFloat}, {"alpha"}},
      {"Clip", clip_op, {kNumber, maybe(kNumber), maybe(kNumber)}, {"min", "max"}},
      {"Elu", with_alpha(elu, 1), {kFloat}, {"alpha"}},
      {"GeGLU", geglu_op, {kFloat, kFloat}, {"approximate"}},
      {"Gelu", gelu_op, {kFloat}, {"approximate"}},
      {"HardSigmoid", hard_sigmoid_op, {kFloat}, {"alpha", "beta"}},
      {"HardSwish", plain(hard_swish), {kFloat}},
      {"LeakyRelu", with_alpha(leaky_relu, 0.01F), {kFloat}, {"alpha"}},
      {"Mish", plain(mish), {kFloat}},
      {"PRelu", prelu_op, {kNumber, kNumber}},
      {"Relu", plain(relu), {kNumber}},
      {"Selu", selu_op, {kFloat}, {"alpha", "gamma"}},
      {"Shrink", shrink_op, {kNumber}, {"bias", "lambd"}},
      {"Sigmoid", plain(sigmoid), {kFloat}},
      {"Softplus", plain(softplus), {kFloat}},
      {"Softsign", plain(softsign), {kFloat}},
      {"SwiGLU", swiglu_op, {kFloat, kFloat}, {"alpha"}},
      {"Swish", with_alpha(swish, 1), {kFloat}, {"alpha"}},
      {"Tanh", plain(tanh), {kFloat}},
      {"ThresholdedRelu", with_alpha(thresholded_relu, 1), {kFloat}, {"alpha"}},
  };
}

}  // namespace kiln::ops
