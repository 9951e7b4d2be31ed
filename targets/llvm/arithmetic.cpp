#include "targets/llvm/arithmetic.h"

#include <cmath>

#include "vm/error.h"

namespace kiln {
namespace {

using llvm::Type;
using llvm::Value;
namespace Intrinsic = llvm::Intrinsic;

// `element`, with as many lanes as `x`.
Type* like(Value* x, Type* element) { return x->getType()->getWithNewType(element); }
Value* number(Value* x, int64_t value) { return llvm::ConstantInt::getSigned(x->getType(), value); }

}  // namespace

Type* Arithmetic::register_type(DType dtype) const {
  if (dtype == DType::Bool) return b_.getInt1Ty();
  return is_half(dtype) ? b_.getFloatTy() : memory_type(dtype);
}

Type* Arithmetic::memory_type(DType dtype) const {
  if (dtype == DType::Float32) return b_.getFloatTy();
  if (dtype == DType::Float64) return b_.getDoubleTy();
  return b_.getIntNTy(8 * size_of(dtype));
}

Value* Arithmetic::from_memory(DType dtype, Value* x) const {
  switch (dtype) {
    case DType::Bool: return b_.CreateIsNotNull(x);
    case DType::Float16: return b_.CreateFPExt(b_.CreateBitCast(x, like(x, b_.getHalfTy())), like(x, b_.getFloatTy()));
    case DType::BFloat16:
      return b_.CreateBitCast(b_.CreateShl(b_.CreateZExt(x, like(x, b_.getInt32Ty())), 16), like(x, b_.getFloatTy()));
    default: return x;
  }
}

Value* Arithmetic::to_memory(DType dtype, Value* x) const {
  Type* stored = like(x, memory_type(dtype));
  if (dtype == DType::Bool) return b_.CreateZExt(x, stored);
  if (dtype == DType::Float16) return b_.CreateBitCast(b_.CreateFPTrunc(x, like(x, b_.getHalfTy())), stored);
  if (dtype != DType::BFloat16) return x;

  Value* bits = b_.CreateBitCast(x, like(x, b_.getInt32Ty()));
  Value* to_even = b_.CreateAdd(b_.CreateAnd(b_.CreateLShr(bits, 16), 1), number(bits, 0x7fff));
  Value* rounded = b_.CreateSelect(b_.CreateFCmpUNO(x, x), b_.CreateOr(bits, 0x400000), b_.CreateAdd(bits, to_even));
  return b_.CreateTrunc(b_.CreateLShr(rounded, 16), stored);
}

Value* Arithmetic::round_to(DType dtype, Value* x) const {
  return is_half(dtype) ? from_memory(dtype, to_memory(dtype, x)) : x;
}

Value* Arithmetic::constant(const Expr& e) const {
  Type* type = register_type(e.dtype());
  if (is_float(e.dtype())) return llvm::ConstantFP::get(type, e->real);
  return llvm::ConstantInt::get(type, e->integer, is_signed_integer(e.dtype()));
}

// Rounding to odd keeps a second rounding, to a half type, from going the wrong way at a tie.
Value* Arithmetic::round_to_odd_float(Value* wide) const {
  Value* narrow = b_.CreateFPTrunc(wide, like(wide, b_.getFloatTy()));
  Value* back = b_.CreateFPExt(narrow, wide->getType());
  Value* bits = b_.CreateBitCast(narrow, like(wide, b_.getInt32Ty()));
  Value* rounded_away = b_.CreateFCmpOGT(float_op(Op::Abs, {back}), float_op(Op::Abs, {wide}));
  Value* truncated = b_.CreateSub(bits, b_.CreateZExt(rounded_away, bits->getType()));
  Value* inexact = b_.CreateZExt(b_.CreateFCmpONE(back, wide), bits->getType());
  return b_.CreateBitCast(b_.CreateOr(truncated, inexact), narrow->getType());
}

// The same for a 64-bit integer that float64 cannot hold.
Value* Arithmetic::round_to_odd_53_bits(bool is_signed, Value* x) const {
  Value* low = number(x, 0x7ff);
  Value* odd = b_.CreateAnd(b_.CreateOr(x, b_.CreateAdd(b_.CreateAnd(x, low), low)), b_.CreateNot(low));
  Value* magnitude = is_signed ? b_.CreateBinaryIntrinsic(Intrinsic::abs, x, b_.getFalse()) : x;
  return b_.CreateSelect(b_.CreateICmpUGT(magnitude, number(x, int64_t{1} << 53)), odd, x);
}

// A float holds the limits of these types exactly. LLVM's own saturating conversion goes lane by lane.
Value* Arithmetic::saturate_narrow(DType to, Value* x) const {
  const auto real = [&](const Expr& limit) {
    return llvm::ConstantFP::get(x->getType(), static_cast<double>(limit->integer));
  };
  Value* low = real(lowest(to));
  Value* high = real(highest(to));
  if (!is_unsigned(to)) x = b_.CreateSelect(b_.CreateFCmpORD(x, x), x, real(0));
  x = b_.CreateSelect(b_.CreateFCmpOGT(x, low), x, low);
  x = b_.CreateSelect(b_.CreateFCmpOLT(x, high), x, high);
  return b_.CreateTrunc(b_.CreateFPToSI(x, like(x, b_.getInt32Ty())), like(x, register_type(to)));
}

Value* Arithmetic::convert(DType to, DType from, Value* x) const {
  Type* type = like(x, register_type(to));
  if (to == DType::Bool) {
    return is_float(from) ? b_.CreateFCmpUNE(x, llvm::Constant::getNullValue(x->getType())) : b_.CreateIsNotNull(x);
  }
  if (is_half(to)) {
    const bool fits_float = size_of(from) <= 2 || from == DType::Float32;
    if (is_integer(from) && size_of(from) == 8) x = round_to_odd_53_bits(is_signed_integer(from), x);
    return round_to(
        to, fits_float ? convert(DType::Float32, from, x) : round_to_odd_float(convert(DType::Float64, from, x)));
  }
  if (is_float(from) && is_float(to)) return b_.CreateFPCast(x, type);
  if (is_float(from) && size_of(to) <= 2) return saturate_narrow(to, x);
  if (is_float(from)) {
    return b_.CreateIntrinsic(is_unsigned(to) ? Intrinsic::fptoui_sat : Intrinsic::fptosi_sat, {type, x->getType()},
                              {x});
  }
  if (is_float(to)) return is_signed_integer(from) ? b_.CreateSIToFP(x, type) : b_.CreateUIToFP(x, type);
  return b_.CreateIntCast(x, type, is_signed_integer(from));
}

// `a < b ? a : b` is one instruction, and passes on a NaN in b. That is enough unless a can be NaN too.
Value* Arithmetic::extreme(Op op, Value* a, Value* b) const {
  if (llvm::isa<llvm::Constant>(b)) std::swap(a, b);
  Value* chosen = b_.CreateSelect(op == Op::Min ? b_.CreateFCmpOLT(a, b) : b_.CreateFCmpOGT(a, b), a, b);
  Value* a_is_number = b_.CreateFCmpORD(a, a);
  const auto* known = llvm::dyn_cast<llvm::Constant>(a_is_number);
  return known && known->isAllOnesValue() ? chosen : b_.CreateSelect(a_is_number, chosen, a);
}

// Long division, in which every step is exact. LLVM's own goes through a rounded quotient on a GPU.
Value* Arithmetic::remainder(Value* x, Value* y) const {
  const auto real = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  const auto any = [&](Value* lanes) { return lanes->getType()->isVectorTy() ? b_.CreateOrReduce(lanes) : lanes; };
  Value* size = float_op(Op::Abs, {x});
  Value* divisor = float_op(Op::Abs, {y});
  Value* is_defined = b_.CreateAnd(b_.CreateFCmpOLT(size, real(INFINITY)), b_.CreateFCmpOGT(divisor, real(0)));
  divisor = b_.CreateSelect(is_defined, divisor, real(1));
  size = b_.CreateSelect(is_defined, size, real(0));

  llvm::BasicBlock* before = b_.GetInsertBlock();
  auto* loop = llvm::BasicBlock::Create(b_.getContext(), "divide", before->getParent());
  auto* after = llvm::BasicBlock::Create(b_.getContext(), "divided", before->getParent());
  b_.CreateBr(loop);
  b_.SetInsertPoint(loop);
  llvm::PHINode* rest = b_.CreatePHI(x->getType(), 2);
  llvm::PHINode* multiple = b_.CreatePHI(x->getType(), 2);

  // The multiple is the divisor times a power of two. It is taken away once it is over half of the rest.
  Value* doubled = b_.CreateFAdd(multiple, multiple);
  Value* too_small = b_.CreateFCmpOLE(doubled, rest);
  Value* too_large = b_.CreateFCmpOGT(multiple, rest);
  Value* next_rest = b_.CreateSelect(b_.CreateOr(too_small, too_large), rest, b_.CreateFSub(rest, multiple));
  Value* can_halve = b_.CreateAnd(too_large, b_.CreateFCmpOGT(multiple, divisor));
  Value* next_multiple =
      b_.CreateSelect(too_small, doubled, b_.CreateSelect(can_halve, b_.CreateFMul(multiple, real(0.5)), multiple));
  rest->addIncoming(size, before);
  rest->addIncoming(next_rest, loop);
  multiple->addIncoming(divisor, before);
  multiple->addIncoming(next_multiple, loop);
  b_.CreateCondBr(any(b_.CreateFCmpOGE(next_rest, divisor)), loop, after);

  b_.SetInsertPoint(after);
  return b_.CreateSelect(is_defined, b_.CreateCopySign(next_rest, x), real(NAN));
}

Value* Arithmetic::float_op(Op op, llvm::ArrayRef<Value*> args) const {
  Value* a = args.front();
  Value* b = args.back();
  const auto intrinsic = [&](Intrinsic::ID id) { return b_.CreateIntrinsic(id, {a->getType()}, args); };
  switch (op) {
    case Op::Add: return b_.CreateFAdd(a, b);
    case Op::Sub: return b_.CreateFSub(a, b);
    case Op::Mul: return b_.CreateFMul(a, b);
    case Op::Div: return b_.CreateFDiv(a, b);
    case Op::Mod: return remainder(a, b);
    case Op::Min:
    case Op::Max: return extreme(op, a, b);
    case Op::Eq: return b_.CreateFCmpOEQ(a, b);
    case Op::Lt: return b_.CreateFCmpOLT(a, b);
    case Op::Le: return b_.CreateFCmpOLE(a, b);
    case Op::Neg: return b_.CreateFNeg(a);
    case Op::Abs: return intrinsic(Intrinsic::fabs);
    case Op::Fma: return intrinsic(Intrinsic::fma);
    case Op::Sqrt: return intrinsic(Intrinsic::sqrt);
    case Op::Floor: return intrinsic(Intrinsic::floor);
    case Op::Round: return intrinsic(Intrinsic::roundeven);
    default: report_bug("math functions are expanded before code generation");
  }
}

// The two divisors on which hardware traps, 0 and -1, never reach it.
Value* Arithmetic::divide(Op op, DType dtype, Value* a, Value* b) const {
  const bool is_signed = is_signed_integer(dtype);
  Value* by_zero = b_.CreateIsNull(b);
  Value* by_minus_one =
      is_signed ? b_.CreateICmpEQ(b, number(b, -1)) : llvm::Constant::getNullValue(by_zero->getType());
  Value* safe = b_.CreateSelect(b_.CreateOr(by_zero, by_minus_one), number(b, 1), b);
  Value* quotient = is_signed ? b_.CreateSDiv(a, safe) : b_.CreateUDiv(a, safe);
  if (dtype == DType::Index) {
    Value* remainder = b_.CreateSub(a, b_.CreateMul(quotient, safe));
    Value* rounded_up = b_.CreateAnd(b_.CreateIsNotNull(remainder), b_.CreateIsNeg(b_.CreateXor(remainder, safe)));
    quotient = b_.CreateSub(quotient, b_.CreateZExt(rounded_up, a->getType()));
  }
  if (op == Op::Mod) return b_.CreateSub(a, b_.CreateMul(quotient, safe));
  return b_.CreateSelect(by_zero, number(a, 0), b_.CreateSelect(by_minus_one, b_.CreateNeg(a), quotient));
}

Value* Arithmetic::shift(Op op, bool is_signed, Value* a, Value* count) const {
  Value* last_bit = number(count, a->getType()->getScalarSizeInBits() - 1);
  Value* too_far = b_.CreateICmpUGT(count, last_bit);
  if (op == Op::Shr && is_signed) return b_.CreateAShr(a, b_.CreateSelect(too_far, last_bit, count));
  // A mask, and not a select, which NVPTX turns into a shift by the count's low 32 bits.
  Value* kept = b_.CreateAnd(a, b_.CreateSExt(b_.CreateNot(too_far), a->getType()));
  Value* places = b_.CreateAnd(count, last_bit);
  return op == Op::Shl ? b_.CreateShl(kept, places) : b_.CreateLShr(kept, places);
}

Value* Arithmetic::integer_op(Op op, DType dtype, Value* a, Value* b) const {
  const bool is_signed = is_signed_integer(dtype);
  switch (op) {
    case Op::Add: return dtype == DType::Bool ? b_.CreateOr(a, b) : b_.CreateAdd(a, b);
    case Op::Sub: return b_.CreateSub(a, b);
    case Op::Mul: return b_.CreateMul(a, b);
    case Op::Div:
    case Op::Mod: return divide(op, dtype, a, b);
    case Op::Min: return b_.CreateBinaryIntrinsic(is_signed ? Intrinsic::smin : Intrinsic::umin, a, b);
    case Op::Max: return b_.CreateBinaryIntrinsic(is_signed ? Intrinsic::smax : Intrinsic::umax, a, b);
    case Op::Eq: return b_.CreateICmpEQ(a, b);
    case Op::Lt: return is_signed ? b_.CreateICmpSLT(a, b) : b_.CreateICmpULT(a, b);
    case Op::Le: return is_signed ? b_.CreateICmpSLE(a, b) : b_.CreateICmpULE(a, b);
    case Op::And: return b_.CreateAnd(a, b);
    case Op::Or: return b_.CreateOr(a, b);
    case Op::Xor: return b_.CreateXor(a, b);
    case Op::Shl:
    case Op::Shr: return shift(op, is_signed, a, b);
    case Op::Neg: return b_.CreateNeg(a);
    case Op::Abs: return is_signed ? b_.CreateBinaryIntrinsic(Intrinsic::abs, a, b_.getFalse()) : a;
    default: report_bug("the op applies to integers");
  }
}

Value* Arithmetic::combine(Combiner combiner, DType dtype, Value* a, Value* b) const {
  const Op op = kiln::combine(combiner, load(dtype, 0, {}), load(dtype, 1, {})).op();
  return apply(op, dtype, dtype, {a, b});
}

Value* Arithmetic::apply(Op op, DType result, DType operand, llvm::ArrayRef<Value*> args) const {
  Value* a = args.front();
  if (op == Op::Cast) return convert(result, operand, a);
  if (op == Op::Bitcast)
    return from_memory(result, b_.CreateBitCast(to_memory(operand, a), like(a, memory_type(result))));
  if (op == Op::Select) return b_.CreateSelect(a, args[1], args[2]);
  return is_float(operand) ? round_to(result, float_op(op, args)) : integer_op(op, operand, a, args.back());
}

}  // namespace kiln
