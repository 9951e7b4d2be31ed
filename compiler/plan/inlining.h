#pragma once

#include "compiler/plan/fusion.h"

namespace kiln {

// Decides the fate of each live Compute stage that is not settled yet, readers before what they read.
void choose_inlining(const Stages& stages, const std::vector<bool>& settled, std::vector<FusedStage>& fused);

}  // namespace kiln
