#pragma once

#include "compiler/schedule/nest.h"

namespace kiln {

struct Lanes {
  int64_t count;
  bool has_register_tiles = false;  // in which neighbouring outputs share their loads, and squares are transposed
};

struct LaneChoice {
  Expr axis;    // undefined if the nest has none
  double cost;  // of the whole nest, in vector instructions
};

// The axis to spread over the lanes that gives the least estimated work. The estimate weighs idle lanes, strided and
// scattered accesses, packing, and joining the lanes of a reduction.
LaneChoice cheapest_lanes(const Nest& nest, const Buffers& buffers, Lanes lanes);

}  // namespace kiln
