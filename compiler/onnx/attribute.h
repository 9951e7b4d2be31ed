#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "compiler/graph/graph.h"
#include "compiler/onnx/tensor.h"

namespace kiln::onnx {

using Attributes = decltype(Node::attributes);

using ReadSubgraph = std::function<Subgraph(std::string_view bytes)>;

// From a node's AttributeProtos. Those that hold types or lists of tensors or graphs are left out.
Attributes read_attributes(std::span<const std::string_view> attributes, const Storage& storage,
                           const ReadSubgraph& read_subgraph);

// The result of a Constant node with these attributes.
Array constant_from(const Attributes& attributes);

}  // namespace kiln::onnx
