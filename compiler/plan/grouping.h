#pragma once

#include <vector>

#include "compiler/plan/dataflow.h"
#include "compiler/rules/rules.h"

namespace kiln {

// Shares out the nests among kernels, in the order in which those run. Producers join their only consumer in a chain
// where the rules accept it, the pieces of one buffer share a launch, and the kernels of a recurrence are adjacent.
std::vector<Group> form_groups(const Dataflow& flow, const Rules& rules, int most_arguments);

// A group of these nests, with the buffers that they touch.
Group make_group(std::vector<Nest> nests, const Buffers& buffers, bool is_chain);

}  // namespace kiln
