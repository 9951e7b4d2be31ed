#include "compiler/ops/search.h"

#include <bit>

#include "compiler/ops/algebra.h"
#include "vm/error.h"

namespace kiln::ops {
namespace {

constexpr int64_t kBlock = 16;

// Running totals within each block, to which those of the blocks' own totals are added: linear work in a few levels.
// The last level is quadratic, but in a size that the others have divided by 2^16 or brought down to one block.
Tensor running_totals(const Tensor& x, int levels) {
  Stages& stages = x.stages();
  const Expr& rows = x.dim(0);
  const Expr& size = x.dim(1);
  if (levels == 0 || size->range.high <= kBlock) {
    return stages.reduce(x.shape(), Shape{size}, Combiner::Sum, [&](const Indices& at, const Indices& over) {
      return select(over[0] <= at[1], x({at[0], over[0]}), 0);
    });
  }
  // Past the end the last element repeats, which spoils only totals that nothing reads.
  const Expr blocks = ceil_div(size, kBlock);
  const Tensor within =
      stages.reduce({rows, blocks, kBlock}, Shape{kBlock}, Combiner::Sum, [&](const Indices& at, const Indices& over) {
        return select(over[0] <= at[2], x({at[0], min(at[1] * kBlock + over[0], size - 1)}), 0);
      });
  const Tensor totals =
      stages.compute({rows, blocks}, [&](const Indices& at) { return within({at[0], at[1], kBlock - 1}); });
  const Tensor through = running_totals(totals, levels - 1);
  return stages.compute(x.shape(), [&](const Indices& at) {
    const Indices block{at[0], at[1] / kBlock};
    return through(block) - totals(block) + within({at[0], at[1] / kBlock, at[1] % kBlock});
  });
}

}  // namespace

Tensor running_totals(const Tensor& x) { return running_totals(x, 4); }

int search_depth(Stages& stages, const Expr& size) {
  constexpr int kUsual = 18;
  constexpr int kMost = 30;
  if (!stages.holds(size < int64_t{1} << kMost)) fail(Status::Unsupported, "there are 2^{} or more to search", kMost);
  if (size.is_const()) return std::bit_width(static_cast<uint64_t>(size->integer));
  return stages.holds(size < int64_t{1} << kUsual) ? kUsual : kMost;
}

Expr partition_point(Expr low, const Expr& high, int depth, const std::function<Expr(const Expr&)>& is_before) {
  for (int bit = depth - 1; bit >= 0; --bit) {
    const Expr last = low + ((1 << bit) - 1);
    low = select((last < high) & is_before(last), last + 1, low);
  }
  return low;
}

Expr element_near(const Tensor& matrix, const Expr& row, const Expr& position) {
  return matrix({row, clamp(cast(DType::Index, position), 0, matrix.dim(1) - 1)});
}

Tensor positions_of_true(const Tensor& flags, const Expr& count) {
  Stages& stages = flags.stages();
  const int depth = search_depth(stages, flags.dim(1));
  const Tensor seen = running_totals(cast(DType::Int32, flags));
  return stages.compute({flags.dim(0), count}, [&](const Indices& at) {
    const auto is_before = [&](const Expr& i) { return element_near(seen, at[0], i) <= cast(DType::Int32, at[1]); };
    return partition_point(int_constant(DType::Int32, 0), cast(DType::Int32, flags.dim(1)), depth, is_before);
  });
}

}  // namespace kiln::ops
