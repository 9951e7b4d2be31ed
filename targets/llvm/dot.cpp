#include "targets/llvm/dot.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <array>
#include <bit>

#include "vm/error.h"

namespace kiln {
namespace {

using llvm::Value;
using namespace llvm::Intrinsic;

// For registers of 16, 32 and 64 bytes.
using ByWidth = std::array<ID, 3>;
constexpr ByWidth kVnni{x86_avx512_vpdpbusd_128, x86_avx512_vpdpbusd_256, x86_avx512_vpdpbusd_512};
constexpr ByWidth kPairs{x86_sse2_pmadd_wd, x86_avx2_pmadd_wd, x86_avx512_pmaddw_d_512};
constexpr ByWidth kHalves{x86_avx512bf16_dpbf16ps_128, x86_avx512bf16_dpbf16ps_256, x86_avx512bf16_dpbf16ps_512};

// On whole registers.
class DotProducts {
 public:
  DotProducts(llvm::IRBuilder<>& builder, const CpuTarget& cpu) : b_(builder), cpu_(cpu) {}

  Value* halves(Value* total, Value* a, Value* b) const { return x86(kHalves, {total, a, b}); }

  Value* bytes(Value* total, Value* a, Value* b) const {
    switch (cpu_.byte_dot) {
      case ByteDot::Vnni: return x86(kVnni, {total, a, b});
      case ByteDot::Pairs: return by_pairs(total, a, b);
      case ByteDot::ArmMixed: return arm(aarch64_neon_usdot, total, a, b);
      case ByteDot::ArmSigned: return by_signed(total, a, b);
      case ByteDot::None: break;
    }
    report_bug("the rules use only dot products that the processor has");
  }

 private:
  Value* as(Value* x, int bits) const {
    return b_.CreateBitCast(x, llvm::FixedVectorType::get(b_.getIntNTy(bits), 8 * cpu_.vector_bytes / bits));
  }

  Value* x86(const ByWidth& ids, std::vector<Value*> args) const {
    const ID id = ids[std::countr_zero<unsigned>(cpu_.vector_bytes / 16)];
    const llvm::FunctionType* type = getType(b_.getContext(), id);
    for (size_t i = 0; i < args.size(); ++i) args[i] = b_.CreateBitCast(args[i], type->getParamType(i));
    return b_.CreateIntrinsic(id, {}, args);
  }

  Value* arm(ID id, Value* total, Value* a, Value* b) const {
    return b_.CreateIntrinsic(id, {total->getType(), as(a, 8)->getType()}, {total, as(a, 8), as(b, 8)});
  }

  // The even bytes and the odd ones, each as 16 bits. The instruction that takes them as they are would saturate.
  Value* by_pairs(Value* total, Value* a, Value* b) const {
    Value* even = x86(kPairs, {b_.CreateAnd(as(a, 16), 0xff), b_.CreateAShr(b_.CreateShl(as(b, 16), 8), 8)});
    Value* odd = x86(kPairs, {b_.CreateLShr(as(a, 16), 8), b_.CreateAShr(as(b, 16), 8)});
    return b_.CreateAdd(b_.CreateAdd(total, even), odd);
  }

  // a b = (a - 128) b - (-128) b, of which the second part is shared by a tile's rows or columns.
  Value* by_signed(Value* total, Value* a, Value* b) const {
    Value* signs = llvm::ConstantInt::get(a->getType(), 0x80808080U);
    Value* excess = arm(aarch64_neon_sdot, llvm::Constant::getNullValue(a->getType()), signs, b);
    return arm(aarch64_neon_sdot, b_.CreateSub(total, excess), b_.CreateXor(a, signs), b);
  }

  llvm::IRBuilder<>& b_;
  const CpuTarget& cpu_;
};

}  // namespace

Value* add_dot_product(llvm::IRBuilder<>& builder, const CpuTarget& cpu, Op dot, Value* total, Value* a, Value* b) {
  const unsigned whole = cpu.vector_bytes / 4;
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(total->getType());
  const unsigned lanes = type ? type->getNumElements() : 1;
  ensure(lanes <= whole, "a dot product fits a register");
  const auto filled = [&](Value* x) {
    if (!type) return builder.CreateVectorSplat(whole, x);
    return lanes == whole ? x : builder.CreateShuffleVector(x, llvm::createSequentialMask(0, lanes, whole - lanes));
  };
  const DotProducts products(builder, cpu);
  const auto add = dot == Op::DotBytes ? &DotProducts::bytes : &DotProducts::halves;
  Value* sum = (products.*add)(filled(total), filled(a), filled(b));
  if (!type) return builder.CreateExtractElement(sum, uint64_t{0});
  return lanes == whole ? sum : builder.CreateShuffleVector(sum, llvm::createSequentialMask(0, lanes, 0));
}

}  // namespace kiln
