#pragma once

#include <span>
#include <string_view>

#include "compiler/graph/graph.h"
#include "compiler/onnx/tensor.h"

namespace kiln::onnx {

using Attributes = decltype(Node::attributes);

// From a node's AttributeProtos. Those that hold graphs, types or lists of tensors are left out.
Attributes read_attributes(std::span<const std::string_view> attributes, const Storage& storage);

// The result of a Constant node with these attributes.
Array constant_from(const Attributes& attributes);

}  // namespace kiln::onnx
