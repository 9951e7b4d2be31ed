#pragma once

#include "compiler/plan/dataflow.h"
#include "compiler/plan/limits.h"

namespace kiln {

// Keeps a generic plan that is tuned for short reductions from serving very long ones. Its schedule would add all their
// terms into a few accumulators on one thread, and a float32 total stops growing once it is 2^24 times a term.
void guard_short_reductions(const Dataflow& flow, const SizeOracle& holds);

}  // namespace kiln
