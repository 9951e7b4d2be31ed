#pragma once

#include <vector>

#include "compiler/graph/regions.h"
#include "compiler/plan/symbols.h"
#include "compiler/te/stages.h"

namespace kiln {

// The two ends of a region among its stages.
struct Boundary {
  std::vector<Tensor> inputs;
  std::vector<Exprs> elements;  // of each input that holds sizes
  std::vector<Tensor> outputs;
};

// Adds the stages of a region's nodes, for inputs like those of the signature.
Boundary legalize_region(const Graph& graph, const Partition& partition, const Signature& signature,
                         const Symbols& symbols, Stages& stages);

}  // namespace kiln
