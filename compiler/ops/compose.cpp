#include "compiler/ops/compose.h"

#include "compiler/ops/op.h"
#include "compiler/ops/registry.h"

namespace kiln::ops {

std::vector<Tensor> compose_all(std::string_view op, const Operands& inputs, Attributes attributes, int count,
                                int opset) {
  const Node node{.op = std::string(op),
                  .opset = opset,
                  .outputs = std::vector<ValueId>(count),
                  .attributes = std::move(attributes)};
  return built_in_op(op).legalize(Call(node, inputs, inputs.front().value().stages())).tensors;
}

void refuse_inputs(const Call& call, std::initializer_list<int> inputs, std::string_view feature) {
  for (const int input : inputs) {
    if (call.has(input)) fail(Status::Unsupported, "{} (input {}) is unsupported", feature, input);
  }
}

}  // namespace kiln::ops
