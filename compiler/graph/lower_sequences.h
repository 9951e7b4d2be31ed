#pragma once

#include <string_view>

#include "compiler/graph/graph.h"

namespace kiln {

// Whether the op makes or takes a sequence or an optional.
bool is_sequence_op(std::string_view op);

// Rewrites the graph so that every value is a tensor. Where lengths and positions are constants nothing is left to do
// at run time. Otherwise the new nodes use the "kiln." ops of compiler/ops/sequence.cpp.
void lower_sequences(Graph& graph);

}  // namespace kiln
