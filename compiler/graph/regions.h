#pragma once

#include <vector>

#include "compiler/graph/graph.h"
#include "vm/program.h"

namespace kiln {

// A stretch of the graph with no control flow, within which no shape depends on the contents of a tensor that it
// computes.
struct Region {
  std::vector<int> nodes;
  std::vector<ValueId> inputs;  // these two match those of the program's region, one for one
  std::vector<ValueId> outputs;
};

struct Partition {
  Program program;
  std::vector<Region> regions;
  std::vector<int> weight_of;  // for each value that is a constant, its place among the program's weights
};

// Drops the nodes that no output needs, and cuts the rest into as few regions as it can in their order.
// Afterwards the graph's nodes are just those of the regions, branches and loop bodies included.
Partition partition(Graph& graph);

}  // namespace kiln
