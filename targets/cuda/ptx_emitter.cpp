#include "targets/cuda/ptx_emitter.h"

#include <fmt/core.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

namespace kiln {
namespace {

using llvm::Value;
using Kind = tir::Stmt::Kind;
namespace Intrinsic = llvm::Intrinsic;

const char* factor_type(DType dtype) {
  return dtype == DType::Float16 ? "f16" : dtype == DType::BFloat16 ? "bf16" : "tf32";
}

// As in "{$4,$5}".
std::string operand_list(size_t first, size_t count) {
  std::string list;
  for (size_t i = first; i < first + count; ++i) list += fmt::format("{}${}", list.empty() ? "" : ",", i);
  return "{" + list + "}";
}

std::string repeated(const char* constraint, size_t count) {
  std::string list;
  for (size_t i = 0; i < count; ++i) list += constraint;
  return list;
}

}  // namespace

bool has_wide_steps(const tir::Kernel& kernel) {
  bool found = false;
  tir::visit(kernel.body, [&](const tir::Stmt& stmt) { found |= stmt.kind == Kind::WideMatrixStep; });
  return found;
}

void PtxEmitter::emit_collective(const tir::Stmt& stmt) {
  switch (stmt.kind) {
    case Kind::Exchange: exchange(stmt); break;
    case Kind::MatrixStep: matrix_step(stmt.operands); break;
    case Kind::WideMatrixStep: wide_matrix_step(stmt.operands); break;
    case Kind::AsyncCopy: async_copy(stmt); break;
    case Kind::AwaitCopies:
      b_.CreateIntrinsic(Intrinsic::nvvm_cp_async_commit_group, {});
      b_.CreateIntrinsic(Intrinsic::nvvm_cp_async_wait_group, {b_.getInt32(stmt.value->integer)});
      break;
    default: barrier();
  }
}

void PtxEmitter::barrier() {
  // The wide matrix unit reads shared memory by another path, which sees a thread's writes only after this fence.
  if (has_wide_steps(kernel_)) inline_ptx(b_.getVoidTy(), "fence.proxy.async.shared::cta;", "~{memory}", {});
  b_.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {b_.getInt32(0)});
}

void PtxEmitter::async_copy(const tir::Stmt& stmt) {
  const Expr& source = stmt.operands[0];
  Value* bytes_to_read = b_.CreateSelect(value(stmt.value), b_.getInt32(16), b_.getInt32(0));
  Value* args[] = {address(stmt.buffer, stmt.index), address(static_cast<int>(source->id), source.arg(0)),
                   bytes_to_read};
  b_.CreateIntrinsic(Intrinsic::nvvm_cp_async_cg_shared_global_16_s, args);
}

// A shuffle moves 32 bits.
Value* PtxEmitter::shuffle(Value* x, int64_t distance) {
  const unsigned bits = x->getType()->getPrimitiveSizeInBits();
  Value* whole = b_.CreateZExt(b_.CreateBitCast(x, b_.getIntNTy(bits)), b_.getInt64Ty());
  Value* result = b_.getInt64(0);
  for (unsigned low = 0; low < bits; low += 32) {
    Value* args[] = {b_.getInt32(~0U), b_.CreateTrunc(b_.CreateLShr(whole, low), b_.getInt32Ty()),
                     b_.getInt32(distance), b_.getInt32(31)};
    Value* word = b_.CreateIntrinsic(Intrinsic::nvvm_shfl_sync_bfly_i32, args);
    result = b_.CreateOr(b_.CreateShl(b_.CreateZExt(word, b_.getInt64Ty()), low), result);
  }
  return b_.CreateBitCast(b_.CreateTrunc(result, b_.getIntNTy(bits)), x->getType());
}

void PtxEmitter::exchange(const tir::Stmt& stmt) {
  Value* own = load(stmt.buffer, stmt.index);
  const DType dtype = kernel_.buffers[stmt.buffer].dtype;
  const Combiner combiner = stmt.combiner.value_or(Combiner::Sum);
  store(stmt.buffer, stmt.index, arithmetic_.combine(combiner, dtype, own, shuffle(own, stmt.value->integer)));
}

// ---- Tensor cores. LLVM has no intrinsics for some of these, and different ones for each element type. ----

llvm::CallInst* PtxEmitter::inline_ptx(llvm::Type* result, const std::string& text, const std::string& constraints,
                                       llvm::ArrayRef<Value*> args) {
  std::vector<llvm::Type*> types;
  for (Value* arg : args) types.push_back(arg->getType());
  const bool touches_memory = constraints.ends_with("~{memory}");
  llvm::CallInst* call = b_.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(result, types, false), text, constraints, touches_memory), args);
  if (!touches_memory) call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  call->setConvergent();
  return call;
}

// In `text` the accumulators are the first operands, and `args` follow.
void PtxEmitter::update_accumulators(std::span<const Expr> accumulators, const std::string& text,
                                     std::vector<Value*> args, bool reads_memory) {
  std::string constraints =
      repeated("=f,", accumulators.size()) + repeated(args[0]->getType()->isIntegerTy(64) ? "l," : "r,", args.size());
  for (size_t i = 0; i < accumulators.size(); ++i) {
    constraints += fmt::format("{}{}", i == 0 ? "" : ",", i);
    args.push_back(load(static_cast<int>(accumulators[i]->id), accumulators[i].arg(0)));
  }
  auto* type = llvm::StructType::get(b_.getContext(), std::vector<llvm::Type*>(accumulators.size(), b_.getFloatTy()));
  Value* results = inline_ptx(type, text, constraints + (reads_memory ? ",~{memory}" : ""), args);
  for (unsigned i = 0; i < accumulators.size(); ++i) {
    store(static_cast<int>(accumulators[i]->id), accumulators[i].arg(0), b_.CreateExtractValue(results, i));
  }
}

// One of the two 32-bit words of a factor's quarter.
Value* PtxEmitter::factor_word(const Expr& start, int word) {
  const Expr index = start.arg(0) + word * 4 / size_of(start.dtype());
  const int buffer = static_cast<int>(start->id);
  Value* bits = b_.CreateAlignedLoad(b_.getInt32Ty(), address(buffer, index), alignment_of(buffer, index));
  if (start.dtype() != DType::Float32) return bits;
  return b_.CreateIntrinsic(Intrinsic::nvvm_f2tf32_rna, {b_.CreateBitCast(bits, b_.getFloatTy())});
}

void PtxEmitter::matrix_step(const Exprs& operands) {
  const DType dtype = operands.back().dtype();
  // Turing takes one word of each quarter at a time.
  const int words = capability_ >= 80 ? 2 : 1;
  const std::string text = fmt::format("mma.sync.aligned.m16n8k{0}.row.col.f32.{1}.{1}.f32 {2}, {3}, {4}, {2};",
                                       16 * words / size_of(dtype), factor_type(dtype), operand_list(0, 4),
                                       operand_list(4, size_t{2} * words), operand_list(4 + 2 * words, words));
  for (int first = 0; first < 2; first += words) {
    std::vector<Value*> args;
    for (int word = first; word < first + words; ++word)
      args.insert(args.end(), {factor_word(operands[4], word), factor_word(operands[5], word)});
    for (int word = first; word < first + words; ++word) args.push_back(factor_word(operands[6], word));
    update_accumulators(std::span(operands).first(4), text, std::move(args), false);
  }
}

void PtxEmitter::wide_matrix_step(const Exprs& operands) {
  // A descriptor has a tile's address in units of 16 bytes, and says that it is swizzled in rows of 128 bytes, with
  // 1024 from one group of eight rows to the next.
  constexpr uint64_t kLayout = uint64_t{1} << 62 | uint64_t{1024 / 16} << 32 | uint64_t{1} << 16;
  constexpr uint64_t kAddressBits = 0x3ffff;
  const size_t count = operands.size() - 2;

  std::string text = "{ .reg .pred add; setp.eq.b32 add, 0, 0;\n\twgmma.fence.sync.aligned;\n";
  std::vector<Value*> descriptors;
  for (int terms = 0; terms < 64; terms += 16) {
    text += fmt::format("\twgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {2}, ${3}, ${4}, add, 1, 1, 0, 0;\n",
                        2 * count, factor_type(operands.back().dtype()), operand_list(0, count),
                        count + descriptors.size(), count + descriptors.size() + 1);
    for (const Expr& start : std::span(operands).last(2)) {
      Value* place = b_.CreatePtrToInt(address(static_cast<int>(start->id), start.arg(0)), b_.getInt64Ty());
      descriptors.push_back(
          b_.CreateAdd(b_.CreateLShr(b_.CreateAnd(place, kAddressBits), 4), b_.getInt64(kLayout + terms / 8)));
    }
  }
  text += "\twgmma.commit_group.sync.aligned;\n\twgmma.wait_group.sync.aligned 0; }";
  update_accumulators(std::span(operands).first(count), text, std::move(descriptors), true);
}

}  // namespace kiln
