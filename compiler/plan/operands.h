#pragma once

#include <span>

#include "compiler/plan/dataflow.h"

namespace kiln {

// How many arguments one kernel of these nests takes, as Limits::buffers counts them.
int count_arguments(std::span<const Nest> nests, bool is_chain);

// Cuts each nest that takes more than `most` arguments into several, which pass values through new buffers.
void limit_operands(Dataflow& flow, int most);

}  // namespace kiln
