#include "compiler/plan/legalize.h"

#include <map>
#include <unordered_map>

#include "compiler/expr/scalar.h"
#include "compiler/ops/registry.h"
#include "vm/error.h"

namespace kiln {
namespace {

// Gives the sizes of the inputs: constants, or symbols where the signature leaves an axis free.
class InputShapes {
 public:
  InputShapes(const Program& program, const Signature& signature) : program_(program), signature_(signature) {}

  Shape of(size_t input) {
    Shape shape;
    for (int d = 0; d < signature_.inputs[input]->rank; ++d) shape.push_back(size(input, d));
    return shape;
  }

 private:
  Expr size(size_t input, int axis) {
    const int64_t value = signature_.inputs[input]->dims[axis];
    // Sizes 0 and 1 stay constants: they broadcast, and empty whole tensors.
    if (signature_.free_axes.empty() || (signature_.free_axes[input] >> axis & 1) == 0 || value < 2) return value;
    const Expr fresh = symbol({2, kMaxTensorBytes}, value);
    const int slot = program_.regions[signature_.region].inputs[input].slot;
    if (slot >= program_.inputs.size()) return fresh;
    const auto& declared = program_.inputs[slot].shape;
    if (!declared || (*declared)[axis].name.empty()) return fresh;
    return named_.try_emplace({(*declared)[axis].name, value}, fresh).first->second;
  }

  const Program& program_;
  const Signature& signature_;
  std::map<std::pair<std::string, int64_t>, Expr> named_;
};

Tensor contents_of(const Array& array, const std::string& name, Stages& stages) {
  constexpr int64_t kMostElements = 4096;
  if (array.elements() > kMostElements) {
    fail(Status::InvalidArgument, "\"{}\" gives sizes or axes, and has more than {} elements", name, kMostElements);
  }
  Exprs elements;
  for (size_t at = 0; at < array.bytes(); at += size_of(array.dtype)) {
    elements.push_back(to_expr(array.dtype, read_scalar(array.dtype, array.data + at)));
  }
  return stages.literal(array.dtype, Shape(array.shape().begin(), array.shape().end()), elements);
}

}  // namespace

Boundary legalize_region(const Graph& graph, const Partition& partition, const Signature& signature, Stages& stages) {
  const Region& region = partition.regions[signature.region];
  Boundary boundary;
  std::unordered_map<ValueId, Tensor> tensors;
  InputShapes shapes(partition.program, signature);
  for (int i = 0; i < region.inputs.size(); ++i) {
    const ValueId value = region.inputs[i];
    const Array& array = *signature.inputs[i];
    boundary.inputs.push_back(stages.input(i, array.dtype, shapes.of(i)));
    const bool decides_shape = partition.program.regions[signature.region].inputs[i].decides_shape;
    tensors[value] = decides_shape ? contents_of(array, graph.values[value].name, stages) : boundary.inputs.back();
  }
  const auto tensor_of = [&](ValueId value) {
    const int weight = partition.weight_of[value];
    if (!tensors.contains(value)) tensors[value] = stages.weight(weight, partition.program.weights.at(weight));
    return tensors.at(value);
  };

  for (const int index : region.nodes) {
    const Node& node = graph.nodes[index];
    stages.set_node(index);
    std::vector<std::optional<Tensor>> inputs;
    for (const ValueId value : node.inputs)
      inputs.push_back(value == kNoValue ? std::nullopt : std::optional(tensor_of(value)));
    const std::vector<std::optional<Tensor>> outputs = legalize(graph, node, inputs, stages);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (const std::optional<Tensor>& output = outputs[i]) tensors[node.outputs[i]] = *output;
    }
  }

  for (const ValueId value : region.outputs) {
    boundary.outputs.push_back(tensor_of(value));
    if (boundary.outputs.back().rank() <= kMaxRank) continue;
    fail(Status::Unsupported, "\"{}\" has more than {} axes", graph.values[value].name, kMaxRank);
  }
  return boundary;
}

}  // namespace kiln
