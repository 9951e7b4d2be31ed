#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"

namespace kiln::ops {
namespace {

Tensor identity_op(const Call& call) { return call.input(0); }

// "saturate" and "round_mode" concern only the 8-bit floats, which are refused.
Tensor cast_op(const Call& call) {
  const std::optional<DType> to = call.find_dtype("to");
  if (!to) fail(Status::InvalidModel, "attribute \"to\" is missing");
  return cast(*to, call.input(0));
}

Tensor cast_like_op(const Call& call) { return cast(call.input(1).dtype(), call.input(0)); }

Results dropout_op(const Call& call) {
  const Tensor x = call.input(0);
  if (call.has(2) && call.indices(2) != Exprs{0}) fail(Status::Unsupported, "training mode is unsupported");
  const DType mask = call.opset() < 10 ? x.dtype() : DType::Bool;
  return {x, full(call.stages(), x.shape(), constant(mask, 1))};
}

}  // namespace

Family conversion_ops() {
  return {
      {"Cast", cast_op, {kAny}, {"to", "saturate", "round_mode"}},
      {"CastLike", cast_like_op, {kAny, untied(kAny)}, {"saturate", "round_mode"}},
      {"Dropout", dropout_op, {kFloat, maybe(untied(kFloat)), maybe(by_value(untied(kBool)))}, {"ratio", "seed"}, 2},
      {"Identity", identity_op, {kAny}},
  };
}

}  // namespace kiln::ops
