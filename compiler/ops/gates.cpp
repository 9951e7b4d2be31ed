#include "compiler/ops/gates.h"

#include <algorithm>
#include <cctype>

#include "compiler/ops/activation.h"

namespace kiln::ops {
namespace {

// Hands out the entries of activation_alpha or activation_beta to the activations that take one, in order.
class Coefficients {
 public:
  Coefficients(const Call& call, std::string_view name)
      : values_(call.find<std::vector<float>>(name).value_or(std::vector<float>{})) {}

  double next(float fallback) { return used_ < values_.size() ? values_[used_++] : fallback; }

 private:
  std::vector<float> values_;
  size_t used_ = 0;
};

Expr affine(const Expr& x, double alpha, double beta) { return alpha * x + beta; }
Expr scaled_tanh(const Expr& x, double alpha, double beta) { return alpha * tanh(beta * x); }

template <class... Doubles>
Unary given(Expr (*f)(const Expr&, Doubles...), Doubles... coefficients) {
  return [=](const Expr& x) { return f(x, coefficients...); };
}

Unary activation_named(const std::string& name, Coefficients& alpha, Coefficients& beta) {
  const auto is = [&](std::string_view known) {
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    return std::ranges::equal(name, known, {}, lower, lower);
  };
  if (is("Relu")) return relu;
  if (is("Tanh")) return tanh;
  if (is("Sigmoid")) return sigmoid;
  if (is("Softsign")) return softsign;
  if (is("Softplus")) return softplus;
  if (is("Elu")) return given(elu, alpha.next(1));
  if (is("LeakyRelu")) return given(leaky_relu, alpha.next(0.01F));
  if (is("ThresholdedRelu")) return given(thresholded_relu, alpha.next(1));
  if (is("Affine")) return given(affine, alpha.next(1), beta.next(0));
  if (is("ScaledTanh")) return given(scaled_tanh, alpha.next(1), beta.next(1));
  if (is("HardSigmoid")) return given(hard_sigmoid, alpha.next(0.2F), beta.next(0.5F));
  fail(Status::InvalidModel, "there is no activation \"{}\"", name);
}

}  // namespace

std::vector<std::vector<Unary>> gate_activations(const Call& call, const std::vector<std::string>& defaults,
                                                 int directions) {
  const auto names = call.find<std::vector<std::string>>("activations");
  const size_t needed = defaults.size() * directions;
  // The schema's own default for RNN lists two directions, whatever the node has.
  if (names && names->size() != needed && names->size() != 2 * defaults.size()) {
    fail(Status::InvalidModel, "attribute \"activations\" has {} entries, but needs {}", names->size(), needed);
  }

  Coefficients alpha(call, "activation_alpha");
  Coefficients beta(call, "activation_beta");
  std::vector<std::vector<Unary>> activations(directions);
  for (size_t i = 0; i < needed; ++i) {
    const std::string& name = names ? (*names)[i] : defaults[i % defaults.size()];
    activations[i / defaults.size()].push_back(activation_named(name, alpha, beta));
  }
  return activations;
}

}  // namespace kiln::ops
