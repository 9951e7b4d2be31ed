#pragma once

#include <optional>
#include <vector>

#include "compiler/ops/algebra.h"
#include "compiler/ops/call.h"

// One step of an RNN, a GRU or an LSTM.
namespace kiln::ops {

// The parameters of one direction, widened. Their last axes hold each gate in turn, in ONNX's order.
struct Layer {
  Expr hidden;
  Tensor recurrence;  // [hidden, gates * hidden]
  std::optional<Tensor> input_bias;
  std::optional<Tensor> recurrence_bias;
  std::optional<Tensor> peepholes;
  std::vector<Unary> activations;
};

// Each is [batch, hidden], and the first is the output.
using States = std::vector<Tensor>;

struct Cell {
  // What is added to the input's projection, for all steps at once.
  std::optional<Tensor> hoisted_bias;
  // `input` is this step's projection: [batch, gates * hidden].
  std::function<States(const Tensor& input, const States& states)> step;
};

// A cell refers to its arguments, which must outlive it.
Cell rnn_cell(const Call& call, const Layer& layer);
Cell gru_cell(const Call& call, const Layer& layer);
Cell lstm_cell(const Call& call, const Layer& layer);

}  // namespace kiln::ops
