#pragma once

#include <vector>

#include "compiler/plan/dataflow.h"
#include "compiler/rules/rules.h"

namespace kiln {

// Moves a reduction into the group of an earlier one, where the rules can have both in one pass over their input.
std::vector<Group> join_siblings(std::vector<Group> groups, const Dataflow& flow, const Rules& rules);

}  // namespace kiln
