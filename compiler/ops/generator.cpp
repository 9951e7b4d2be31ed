#include <algorithm>

#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"

namespace kiln::ops {
namespace {

Tensor shape_op(const Call& call) {
  const Tensor x = call.input(0);
  const auto bound = [&](std::string_view name, int fallback) {
    const int64_t given = call.integer(name, fallback);
    return static_cast<int>(std::clamp<int64_t>(given < 0 ? given + x.rank() : given, 0, x.rank()));
  };
  const Exprs sizes = pick(x.shape(), axis_range(bound("start", 0), bound("end", x.rank())));
  return call.stages().literal(DType::Int64, {sizes.size()}, sizes);
}

Tensor size_op(const Call& call) { return call.stages().literal(DType::Int64, {}, {product(call.input(0).shape())}); }

}  // namespace

Family generator_ops() {
  return {
      {"Shape", shape_op, {by_shape(kAny)}, {"start", "end"}},
      {"Size", size_op, {by_shape(kAny)}},
  };
}

}  // namespace kiln::ops
