#pragma once

#include "compiler/schedule/schedule.h"

namespace kiln {

// Whether a kernel that has at most `most_arguments` keeps to that with a copy of `operand`: it has one to spare, or
// the copy takes the place of a buffer that nothing else in it reads.
bool has_room_to_pack(const Group& group, int nest, const Expr& operand, int most_arguments);

// Has each constant that is not contiguous along `lanes` laid out so that it is, in panels of `width`.
void pack_constants(Schedule& schedule, int nest, const Expr& lanes, int64_t width, int most_arguments = INT32_MAX);

}  // namespace kiln
