#pragma once

#include "tests/support/onnx_writer.h"

namespace kiln::test {

// y = relu(x + bias), where x is "features": float32["batch", 2].
OnnxModel biased_relu(const Floats& bias = {1, -1});

// Rows of the table {{0, 1}, {10, 11}, {20, 21}}, for "ids": int64["count"].
OnnxModel table_lookup();

// y = softmax(relu(x w1) w2), where x is float32["batch", kWidth]. It has enough work for several threads.
inline constexpr int64_t kWidth = 200;
OnnxModel perceptron();
// The same, computed in double precision.
Floats perceptron_reference(const Floats& x);

// Repeatable values in [-0.5, 0.5).
Floats noise(int64_t count, unsigned seed);

}  // namespace kiln::test
