#pragma once

#include <map>
#include <vector>

#include "compiler/expr/bounds.h"
#include "compiler/schedule/indices.h"

namespace kiln {

// The part of a producer that one iteration of its consumer needs.
struct Box {
  std::vector<Window> dimensions;  // of its buffer
  std::vector<Window> axes;        // spatial, then reduce
};

// The windows of a nest that covers all its points.
std::vector<Window> whole_windows(const Nest& nest);

// A bound on a window's extent, wherever the loops around it are.
Expr largest_extent(const Window& window);

// A box for each producer, by interval analysis from the intervals over which the consumer's spatial axes move.
// Producers may also feed each other, but no nest besides.
std::map<int, Box> infer_boxes(const Group& group, int consumer, const std::vector<Interval>& moves,
                               const std::vector<int>& producers);

}  // namespace kiln
