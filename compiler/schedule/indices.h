#pragma once

#include <map>
#include <vector>

#include "compiler/schedule/schedule.h"

namespace kiln {

// The part of an axis that a nest covers: all of it, or one side of the box that compute_at inferred.
struct Window {
  Expr start;
  Expr extent;
};

// Splits, by their position among the transforms, for which the code at hand serves only full tiles (true) or only
// the last, partial one (false).
using TileChoices = std::map<int, bool>;

// A condition `slack > 0` that keeps a loop from running past the end of an axis.
struct Guard {
  Expr slack;
  bool is_reduce;
};

// The extent of every axis, from one forward walk over the transforms.
Exprs derive_extents(const Loops& loops, const std::vector<Window>& windows, const TileChoices& choices);

struct DerivedIndices {
  Exprs values;  // of every axis, counted from the start of its window
  std::vector<Guard> guards;
};

// From one backward walk. `variables` holds the variable of each axis that is a loop, and may overrule the value of one
// that was split. Every split that is not proven exact guards its input: guarding only the logical axes would visit
// points twice under nested uneven splits.
DerivedIndices derive_indices(const Loops& loops, const Exprs& extents, Exprs variables, const TileChoices& choices);

// Whether the split leaves no partial tile.
bool is_exact(const Loops::Transform& split, const Exprs& extents);

// The loops whose variables make up an axis's value.
std::vector<int> loops_under(const Loops& loops, int axis);

}  // namespace kiln
