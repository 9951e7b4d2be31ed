#include "targets/vulkan/spirv/pairs.h"

#include "vm/error.h"

namespace kiln::spirv {
namespace {

Value carry(Value condition) { return from_bool(DType::UInt32, condition); }

Value add(Value a, Value b) {
  const Value low = a.low() + b.low();
  return make_pair(a.dtype, low, a.high() + b.high() + carry(low < a.low()));
}

Value subtract(Value a, Value b) {
  return make_pair(a.dtype, a.low() - b.low(), a.high() - b.high() - carry(a.low() < b.low()));
}

Value multiply(Value a, Value b) {
  Module& module = *a.module;
  const Id half = type_of(module, DType::UInt32);
  const Id both = module.compute(spv::OpUMulExtended, module.type(spv::OpTypeStruct, {half, half}), {a.id, b.id});
  const auto part = [&](uint32_t i) {
    return Value{&module, DType::UInt32, module.compute(spv::OpCompositeExtract, half, {both, i})};
  };
  return make_pair(a.dtype, part(0), part(1) + a.low() * b.high() + a.high() * b.low());
}

// The bits that cross between the words move in two steps, as a count of 32 is undefined.
Value shift_left(Value a, Value count) {
  const Value n = count & 31;
  const Value low = a.low() << n;
  const Value high = a.high() << n | a.low() >> 1 >> (n ^ 31);
  return make_pair(a.dtype, select(count < 32, low, 0), select(count < 32, high, low));
}

Value shift_right(Value a, Value count) {
  const Value n = count & 31;
  const Value high = a.high() >> n;
  const Value low = a.low() >> n | a.high() << 1 << (n ^ 31);
  return make_pair(a.dtype, select(count < 32, low, high), select(count < 32, high, a.high() >> 31 >> 1));
}

// One instruction where both fit in a word, as sizes and positions do; otherwise long division, a bit at a time.
Value divide(Op op, Value a, Value b) {
  Module& module = *a.module;
  const Variable quotient(a);
  const Variable remainder(integer(module, DType::UInt64, 0));
  const auto short_division = [&] {
    quotient.set(resize(DType::UInt64, a.low() / b.low()));
    remainder.set(resize(DType::UInt64, a.low() % b.low()));
  };
  const auto long_division = [&] {
    const Variable bits_left(word(module, 64));
    module.loop([&] { return (bits_left.get() > 0).id; },
                [&] {
                  const Value q = quotient.get();
                  const Value r = remainder.get();
                  const Value top = r + r + resize(DType::UInt64, q.high() >> 31);
                  const Value fits = b <= top;
                  remainder.set(select(fits, top - b, top));
                  quotient.set(q + q + from_bool(DType::UInt64, fits));
                  bits_left.set(bits_left.get() - 1);
                });
  };
  module.branch(eq(a.high() | b.high(), 0).id, short_division, long_division);
  return (op == Op::Div ? quotient : remainder).get();
}

}  // namespace

Value pair_primitive(Op op, Value a, Value b) {
  const auto on_lows = [&] { return primitive(op, a.low(), b.low()); };
  const auto on_highs = [&] { return primitive(op, a.high(), b.high()); };
  switch (op) {
    case Op::Add: return add(a, b);
    case Op::Sub: return subtract(a, b);
    case Op::Mul: return multiply(a, b);
    case Op::Div:
    case Op::Mod: return divide(op, a.as(DType::UInt64), b.as(DType::UInt64)).as(a.dtype);
    case Op::Eq: return on_lows() & on_highs();
    case Op::Lt:
    case Op::Le: return select(eq(a.high(), b.high()), on_lows(), on_highs());
    case Op::And:
    case Op::Or:
    case Op::Xor: return make_pair(a.dtype, on_lows(), on_highs());
    case Op::Shl: return shift_left(a, b.low());
    case Op::Shr: return shift_right(a, b.low());
    default: report_bug("the op is a primitive");
  }
}

}  // namespace kiln::spirv
