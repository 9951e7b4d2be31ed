#pragma once

#include <vector>

#include "compiler/graph/regions.h"
#include "compiler/te/stages.h"
#include "vm/specializer.h"

namespace kiln {

// The two ends of a region among its stages.
struct Boundary {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

// Adds the stages of a region's nodes, for inputs like those of the signature.
Boundary legalize_region(const Graph& graph, const Partition& partition, const Signature& signature, Stages& stages);

}  // namespace kiln
