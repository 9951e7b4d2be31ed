#include "compiler/expr/math.h"

#include "compiler/expr/math/functions.h"
#include "compiler/expr/traverse.h"

namespace kiln {
namespace {

Expr expand(const Expr& e) {
  const auto operand = [&](size_t i) { return is_half(e.dtype()) ? cast(DType::Float32, e.arg(i)) : e.arg(i); };
  const auto narrow = [&](const Expr& result) { return cast(e.dtype(), result); };
  switch (e.op()) {
    case Op::Exp: return narrow(math::expand_exp(operand(0)));
    case Op::Log: return narrow(math::expand_log(operand(0)));
    case Op::Tanh: return narrow(math::expand_tanh(operand(0)));
    case Op::Erf: return narrow(math::expand_erf(operand(0)));
    case Op::Sin: return narrow(math::expand_sin(operand(0)));
    case Op::Cos: return narrow(math::expand_cos(operand(0)));
    case Op::Pow: return narrow(math::expand_pow(operand(0), operand(1)));
    default: return e;
  }
}

}  // namespace

Expr expand_math(const Expr& e) { return rewrite(e, expand); }

}  // namespace kiln
