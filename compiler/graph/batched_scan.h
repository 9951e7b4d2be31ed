#pragma once

#include "compiler/graph/graph.h"

namespace kiln {

// A Scan of opset 8, whose operands all have a batch axis, as one of opset 9 over the batch with another in its body.
Node unbatch_scan(const Node& node, Graph& graph);

}  // namespace kiln
