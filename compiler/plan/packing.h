#pragma once

#include <optional>

#include "compiler/expr/traverse.h"
#include "compiler/schedule/nest.h"

namespace kiln {

// A group that has symbols for its extents and strides, and their values.
struct GenericGroup {
  Group group;
  Substitution sizes;
};

// If the group packs a weight as Schedule::pack asks, the same work in a form that nearly all layers share. A model
// has about as many shapes of weight as of layer, and each is packed only once.
std::optional<GenericGroup> generalize_packing(const Group& group);

}  // namespace kiln
