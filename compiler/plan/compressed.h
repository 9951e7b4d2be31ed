#pragma once

#include "compiler/te/stages.h"

namespace kiln {

// Whether a stage is a large constant that takes a few instructions to widen from one of at most half its size: a
// weight of few bits. Its readers do that for themselves, as they are short of memory more than of arithmetic.
bool widens_a_weight(const Stages& stages, int id);

}  // namespace kiln
