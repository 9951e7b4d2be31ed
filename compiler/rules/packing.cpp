#include "compiler/rules/packing.h"

#include "compiler/expr/traverse.h"
#include "compiler/rules/access.h"

namespace kiln {

void pack_constants(Schedule& schedule, int index, const Expr& lanes, int64_t width) {
  const Nest& nest = schedule.nest(index);
  const Buffers& buffers = schedule.group().buffers;
  // A constant is computed only once, so a copy would not pay. And a copy covers the whole box of the axes, which a
  // reduction with extents of its own may not be allowed to read.
  if (buffers.at(nest.output).is_constant || !nest.has_box_reduction()) return;

  const Exprs loads = nest.loads();
  for (auto access = loads.rbegin(); access != loads.rend(); ++access) {
    const std::optional<int64_t> stride = lane_stride(*access, buffers, lanes, width);
    if (stride == 0 || stride == 1 || !is_constant_operand(*access, nest, buffers) || !contains(nest.loads(), *access))
      continue;
    if (is_worth_copying(*access, nest, buffers))
      schedule.pack(index, *access, lanes, width, without(nest.reduce_axes(), {lanes}));
  }
}

}  // namespace kiln
