#include "compiler/ops/cell.h"

#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

Tensor gates(const Layer& layer, const Tensor& all, int first, int count = 1) {
  return slice(all, all.rank() - 1, first * layer.hidden, count * layer.hidden);
}

Tensor activate(const Call& call, const Unary& activation, const Tensor& x) {
  const std::optional<float> clip = call.find<float>("clip");
  return map(x, [&](const Expr& v) { return activation(clip ? clamp(v, -*clip, *clip) : v); });
}

Tensor complement(const Tensor& gate) {
  return map(gate, [](const Expr& v) { return 1 - v; });
}

std::optional<Tensor> both_biases(const Layer& layer) {
  return layer.input_bias ? std::optional(*layer.input_bias + *layer.recurrence_bias) : std::nullopt;
}

}  // namespace

Cell rnn_cell(const Call& call, const Layer& layer) {
  const auto step = [&](const Tensor& input, const States& states) {
    return States{activate(call, layer.activations[0], input + matmul(states[0], layer.recurrence))};
  };
  return {both_biases(layer), step};
}

Cell gru_cell(const Call& call, const Layer& layer) {
  enum { kUpdate, kReset, kCandidate };
  const bool resets_last = call.flag("linear_before_reset");

  const auto step = [&, resets_last](const Tensor& input, const States& states) {
    const Tensor& h = states[0];
    // Where the reset gate applies to the state, the candidate's product has to wait for it.
    Tensor recurrent = matmul(h, resets_last ? layer.recurrence : gates(layer, layer.recurrence, kUpdate, 2));
    if (resets_last && layer.recurrence_bias) recurrent = recurrent + *layer.recurrence_bias;

    const auto gate = [&](int which) {
      return activate(call, layer.activations[0], gates(layer, input, which) + gates(layer, recurrent, which));
    };
    const Tensor update = gate(kUpdate);
    const Tensor reset = gate(kReset);
    const Tensor recalled = resets_last ? reset * gates(layer, recurrent, kCandidate)
                                        : matmul(reset * h, gates(layer, layer.recurrence, kCandidate));
    const Tensor candidate = activate(call, layer.activations[1], gates(layer, input, kCandidate) + recalled);
    return States{complement(update) * candidate + update * h};
  };
  return {resets_last ? layer.input_bias : both_biases(layer), step};
}

Cell lstm_cell(const Call& call, const Layer& layer) {
  enum { kInput, kOutput, kForget, kCandidate };

  const auto step = [&](const Tensor& input, const States& states) {
    const Tensor sums = input + matmul(states[0], layer.recurrence);
    const auto gate = [&](int which, const Tensor& memory) {
      const Tensor sum = gates(layer, sums, which);
      return activate(call, layer.activations[0],
                      layer.peepholes ? sum + gates(layer, *layer.peepholes, which) * memory : sum);
    };
    const Tensor admit = gate(kInput, states[1]);
    const Tensor keep = call.flag("input_forget") ? complement(admit) : gate(kForget, states[1]);
    const Tensor candidate = activate(call, layer.activations[1], gates(layer, sums, kCandidate));
    const Tensor memory = keep * states[1] + admit * candidate;
    return States{gate(kOutput, memory) * map(memory, layer.activations[2]), memory};
  };
  return {both_biases(layer), step};
}

}  // namespace kiln::ops
