#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"

namespace kiln::ops {
namespace {

Tensor combined(Op op, const Tensor& a, const Tensor& b) {
  return map(a, b, [&](const Expr& u, const Expr& v) { return binary(op, widen(u), widen(v)); });
}

Legalizer in_order(Op op) {
  return [=](const Call& call) { return combined(op, call.input(0), call.input(1)); };
}

Legalizer swapped(Op op) {
  return [=](const Call& call) { return combined(op, call.input(1), call.input(0)); };
}

Tensor not_op(const Call& call) {
  return map(call.input(0), [](const Expr& x) { return !x; });
}

Tensor bitwise_not_op(const Call& call) {
  return map(call.input(0), [](const Expr& x) { return x ^ -1; });
}

Tensor bit_shift_op(const Call& call) {
  call.get<std::string>("direction");  // it has no default
  const Op shift = call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? Op::Shl : Op::Shr;
  return combined(shift, call.input(0), call.input(1));
}

Tensor is_nan_op(const Call& call) {
  return map(widen(call.input(0)), [](const Expr& x) { return ne(x, x); });
}

Tensor is_inf_op(const Call& call) {
  const Expr positive = boolean(call.flag("detect_positive", true));
  const Expr negative = boolean(call.flag("detect_negative", true));
  return map(widen(call.input(0)), [&](const Expr& x) {
    return (positive & eq(x, highest(x.dtype()))) | (negative & eq(x, lowest(x.dtype())));
  });
}

Tensor where_op(const Call& call) {
  return map(call.inputs(), [](const Exprs& v) { return select(v[0], v[1], v[2]); });
}

}  // namespace

Family logic_ops() {
  return {
      {"And", in_order(Op::And), {kBool, kBool}},
      {"BitShift", bit_shift_op, {kInteger, kInteger}, {"direction"}},
      {"BitwiseAnd", in_order(Op::And), {kInteger, kInteger}},
      {"BitwiseNot", bitwise_not_op, {kInteger}},
      {"BitwiseOr", in_order(Op::Or), {kInteger, kInteger}},
      {"BitwiseXor", in_order(Op::Xor), {kInteger, kInteger}},
      {"Equal", in_order(Op::Eq), {kAny, kAny}},
      {"Greater", swapped(Op::Lt), {kNumber, kNumber}},
      {"GreaterOrEqual", swapped(Op::Le), {kNumber, kNumber}},
      {"IsInf", is_inf_op, {kFloat}, {"detect_negative", "detect_positive"}},
      {"IsNaN", is_nan_op, {kFloat}},
      {"Less", in_order(Op::Lt), {kNumber, kNumber}},
      {"LessOrEqual", in_order(Op::Le), {kNumber, kNumber}},
      {"Not", not_op, {kBool}},
      {"Or", in_order(Op::Or), {kBool, kBool}},
      {"Where", where_op, {untied(kBool), kAny, kAny}},
      {"Xor", in_order(Op::Xor), {kBool, kBool}},
  };
}

}  // namespace kiln::ops
