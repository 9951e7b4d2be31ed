#pragma once

#include "compiler/graph/graph.h"

// Ops that stand for a few plain nodes. Most have a result whose size depends on data: one node counts, which ends a
// region, and the count is a size in the next.
namespace kiln {

bool is_composite(const Node& node);
std::vector<Node> expand_composite(const Node& node, Graph& graph);

}  // namespace kiln
