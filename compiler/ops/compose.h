#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ops/call.h"

// For ops that are other ops in a row. The caller answers for the dtypes, which are not held to the signature.
namespace kiln::ops {

using Attributes = decltype(Node::attributes);
using Operands = std::vector<std::optional<Tensor>>;

inline constexpr int kNewestOpset = INT32_MAX;

// The first `count` outputs of a built-in op.
std::vector<Tensor> compose_all(std::string_view op, const Operands& inputs, Attributes attributes, int count,
                                int opset = kNewestOpset);

inline Tensor compose(std::string_view op, const Operands& inputs, Attributes attributes = {}) {
  return compose_all(op, inputs, std::move(attributes), 1).front();
}

inline std::optional<Tensor> optional_input(const Call& call, int input) {
  return call.has(input) ? std::optional(call.input(input)) : std::nullopt;
}

// Refuses a node that has any of these inputs.
void refuse_inputs(const Call& call, std::initializer_list<int> inputs, std::string_view feature);

}  // namespace kiln::ops
