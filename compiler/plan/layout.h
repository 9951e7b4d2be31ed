#pragma once

#include "compiler/plan/dataflow.h"
#include "compiler/rules/rules.h"

namespace kiln {

// Gives each buffer the layout in which the first nest to write it stores whole vectors. Since a nest chooses its
// lanes by the layouts of what it reads, a layout carries on from layer to layer with no transposes between.
void choose_layouts(Dataflow& flow, const Rules& rules);

}  // namespace kiln
