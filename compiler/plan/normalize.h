#pragma once

#include "compiler/schedule/nest.h"

namespace kiln {

// Drops axes of extent 1, and splits axes where an inlined reshape divides them: `a[k / 32, t, k % 32]` becomes
// `a[h, t, d]`. Indices are then affine wherever they can be, which is what rules match on.
Nest normalize(Nest nest);

}  // namespace kiln
