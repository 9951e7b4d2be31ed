#pragma once

#include "compiler/graph/graph.h"

namespace kiln::onnx {

// Puts each node after the nodes whose outputs it reads, in linear time. Nodes that are in order stay as they are.
// A cycle is an InvalidModel that names its values.
void sort_nodes(std::vector<Node>& nodes, const std::vector<Value>& values);

}  // namespace kiln::onnx
