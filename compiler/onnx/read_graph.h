#pragma once

#include <string_view>

#include "compiler/graph/graph.h"
#include "compiler/onnx/functions.h"
#include "compiler/onnx/obstacles.h"
#include "compiler/onnx/tensor.h"

namespace kiln::onnx {

// From a GraphProto, with each call of a function replaced by its body. Given `obstacles`, it notes there the tensors,
// ports and opsets that kiln cannot have and goes on, and the graph is then only good to look at.
Graph read_graph(std::string_view bytes, const Opsets& opsets, const Functions& functions, const Storage& storage,
                 Obstacles* obstacles = nullptr);

}  // namespace kiln::onnx
