#pragma once

#include <string_view>

#include "compiler/graph/graph.h"
#include "compiler/onnx/opsets.h"
#include "compiler/onnx/tensor.h"

namespace kiln::onnx {

// From a GraphProto.
Graph read_graph(std::string_view bytes, const Opsets& opsets, const Storage& storage);

}  // namespace kiln::onnx
