#pragma once

#include <optional>

#include "compiler/graph/graph.h"
#include "compiler/onnx/message.h"
#include "compiler/onnx/schema.h"
#include "compiler/onnx/tensor.h"

namespace kiln::onnx {

using Attributes = decltype(Node::attributes);

// Nothing for a graph, which needs its scope, and for types and lists of tensors or graphs, which no op reads.
std::optional<Attribute> read_attribute(const Message<AttributeField>& attribute, const Storage& storage);

// The result of a Constant node with these attributes.
Array constant_from(const Attributes& attributes);

}  // namespace kiln::onnx
