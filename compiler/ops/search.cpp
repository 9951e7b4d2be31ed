#include "compiler/ops/search.h"

#include <bit>

#include "compiler/ops/algebra.h"
#include "compiler/ops/scan.h"
#include "compiler/te/update.h"
#include "vm/error.h"

namespace kiln::ops {

constexpr int kMostBits = 30;

void require_int32_positions(Stages& stages, const Expr& size) {
  if (!stages.holds(size < int64_t{1} << kMostBits))
    fail(Status::Unsupported, "there are 2^{} or more positions", kMostBits);
}

int search_depth(Stages& stages, const Expr& size) {
  constexpr int kUsual = 18;
  require_int32_positions(stages, size);
  if (size.is_const()) return std::bit_width(static_cast<uint64_t>(size->integer));
  return stages.holds(size < int64_t{1} << kUsual) ? kUsual : kMostBits;
}

Expr partition_point(Expr low, const Expr& high, int depth, const std::function<Expr(const Expr&)>& is_before) {
  for (int bit = depth - 1; bit >= 0; --bit) {
    const Expr last = low + ((1 << bit) - 1);
    low = select((last < high) & is_before(last), last + 1, low);
  }
  return low;
}

Expr index_near(const Expr& position, const Expr& size) { return clamp(cast(DType::Index, position), 0, size - 1); }

Expr element_near(const Tensor& matrix, const Expr& row, const Expr& position) {
  return matrix({row, index_near(position, matrix.dim(1))});
}

Tensor positions_of_true(const Tensor& flags, const Expr& count) {
  Stages& stages = flags.stages();
  require_int32_positions(stages, flags.dim(0));
  const Tensor seen = running_sum(cast(DType::Int32, flags), 0);
  Update positions(stages, DType::Int32, {count});
  const Indices at = positions.free(flags.shape());
  positions.only_if(flags(at) & (seen(at) <= cast(DType::Int32, count)));
  return positions.write({index_near(seen(at) - 1, count)}, cast(DType::Int32, at[0]));
}

}  // namespace kiln::ops
