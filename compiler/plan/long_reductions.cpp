#include "compiler/plan/long_reductions.h"

namespace kiln {

void guard_short_reductions(const Dataflow& flow, const SizeOracle& holds) {
  // Past the length from which every target's rules cut a reduction into chunks, so one more plan serves all the rest.
  constexpr int64_t kLong = 1 << 20;
  for (const Nest& nest : flow.nests) {
    if (nest.reduction && nest.terms_hint() <= kLong) holds(product(limits_of(nest.reduce_axes())) <= kLong);
  }
}

}  // namespace kiln
