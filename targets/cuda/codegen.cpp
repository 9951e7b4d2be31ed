#include "targets/cuda/codegen.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include "compiler/expr/traverse.h"
#include "targets/llvm/emitter.h"
#include "vm/error.h"
#include "vm/memory.h"

namespace kiln {
namespace {

using llvm::Value;
namespace Intrinsic = llvm::Intrinsic;

constexpr unsigned kGlobalSpace = 1;
constexpr unsigned kSharedSpace = 3;

class PtxEmitter final : public Emitter {
 public:
  PtxEmitter(llvm::IRBuilder<>& builder, const tir::Kernel& kernel, int capability)
      : Emitter(builder, kernel, {.narrow_indices = true, .argument_alignment = 16}), capability_(capability) {}

 private:
  void emit_collective(const tir::Stmt& stmt) override {
    switch (stmt.kind) {
      case tir::Stmt::Kind::Exchange: exchange(stmt); break;
      case tir::Stmt::Kind::MatrixStep: matrix_step(stmt.operands); break;
      case tir::Stmt::Kind::AsyncCopy: async_copy(stmt); break;
      case tir::Stmt::Kind::AwaitCopies:
        b_.CreateIntrinsic(Intrinsic::nvvm_cp_async_commit_group, {});
        b_.CreateIntrinsic(Intrinsic::nvvm_cp_async_wait_group, {b_.getInt32(stmt.value->integer)});
        break;
      default: b_.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {b_.getInt32(0)});
    }
  }

  void async_copy(const tir::Stmt& stmt) {
    const Expr& source = stmt.operands[0];
    Value* bytes_to_read = b_.CreateSelect(value(stmt.value), b_.getInt32(16), b_.getInt32(0));
    Value* args[] = {address(stmt.buffer, stmt.index), address(static_cast<int>(source->id), source.arg(0)),
                     bytes_to_read};
    b_.CreateIntrinsic(Intrinsic::nvvm_cp_async_cg_shared_global_16_s, args);
  }

  // A shuffle moves 32 bits.
  Value* shuffle(Value* x, int64_t distance) {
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

  void exchange(const tir::Stmt& stmt) {
    Value* own = load(stmt.buffer, stmt.index);
    const DType dtype = kernel_.buffers[stmt.buffer].dtype;
    store(stmt.buffer, stmt.index, arithmetic_.combine(*stmt.combiner, dtype, own, shuffle(own, stmt.value->integer)));
  }

  // Inline PTX, as LLVM's intrinsics for these differ in their operand types from one element type to the next.
  Value* inline_ptx(llvm::Type* result, const std::string& text, const std::string& constraints,
                    llvm::ArrayRef<Value*> args) {
    std::vector<llvm::Type*> types;
    for (Value* arg : args) types.push_back(arg->getType());
    llvm::CallInst* call = b_.CreateCall(
        llvm::InlineAsm::get(llvm::FunctionType::get(result, types, false), text, constraints, false), args);
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    call->addFnAttr(llvm::Attribute::WillReturn);
    call->setConvergent();
    return call;
  }

  // One of the two 32-bit words of a factor's quarter.
  Value* factor_word(const Expr& start, int word) {
    const Expr index = start.arg(0) + word * 4 / size_of(start.dtype());
    const int buffer = static_cast<int>(start->id);
    Value* bits = b_.CreateAlignedLoad(b_.getInt32Ty(), address(buffer, index), alignment_of(buffer, index));
    if (start.dtype() != DType::Float32) return bits;
    return b_.CreateIntrinsic(Intrinsic::nvvm_f2tf32_rna, {b_.CreateBitCast(bits, b_.getFloatTy())});
  }

  void matrix_step(const Exprs& operands) {
    const DType dtype = operands.back().dtype();
    const char* type = dtype == DType::Float16 ? "f16" : dtype == DType::BFloat16 ? "bf16" : "tf32";
    llvm::Type* real = b_.getFloatTy();
    std::vector<Value*> sums;
    for (int i = 0; i < 4; ++i) sums.push_back(value(operands[i]));

    // Turing takes one word of each quarter at a time.
    const int words = capability_ >= 80 ? 2 : 1;
    for (int first = 0; first < 2; first += words) {
      std::vector<Value*> args;
      for (int word = first; word < first + words; ++word)
        args.insert(args.end(), {factor_word(operands[4], word), factor_word(operands[5], word)});
      for (int word = first; word < first + words; ++word) args.push_back(factor_word(operands[6], word));
      args.insert(args.end(), sums.begin(), sums.end());

      const std::string text =
          fmt::format("mma.sync.aligned.m16n8k{0}.row.col.f32.{1}.{1}.f32 {{$0,$1,$2,$3}}, {2}, {{$0,$1,$2,$3}};",
                      16 * words / size_of(dtype), type, words == 2 ? "{$4,$5,$6,$7}, {$8,$9}" : "{$4,$5}, {$6}");
      const std::string constraints = fmt::format("=f,=f,=f,=f,{}0,1,2,3", words == 2 ? "r,r,r,r,r,r," : "r,r,r,");
      Value* results = inline_ptx(llvm::StructType::get(real, real, real, real), text, constraints, args);
      for (unsigned i = 0; i < 4; ++i) sums[i] = b_.CreateExtractValue(results, i);
    }
    for (int i = 0; i < 4; ++i) store(static_cast<int>(operands[i]->id), operands[i].arg(0), sums[i]);
  }

  int capability_;
};

llvm::Function* declare_entry(llvm::Module& module, const tir::Kernel& kernel) {
  llvm::IRBuilder<> b(module.getContext());
  std::vector<llvm::Type*> parameters(std::ranges::count_if(kernel.buffers, tir::is_argument),
                                      b.getPtrTy(kGlobalSpace));
  parameters.resize(parameters.size() + kernel.sizes.size(), b.getInt64Ty());
  parameters.push_back(b.getPtrTy(kGlobalSpace));

  auto* type = llvm::FunctionType::get(b.getVoidTy(), parameters, false);
  llvm::Function* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, "kernel", module);
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  // Two blocks of up to 256 threads should fit in the registers of a multiprocessor, to hide each other's waits.
  if (kernel.threads <= 256 && hint(tir::bytes_in_scope(kernel, tir::Scope::Shared)) <= 48 << 10)
    function->addFnAttr("nvvm.minctasm", "2");
  function->addFnAttr("nvvm.maxntid", std::to_string(kernel.threads));
  for (llvm::Argument& parameter : function->args()) {
    if (parameter.getType()->isPointerTy()) parameter.addAttr(llvm::Attribute::NoAlias);
  }
  return function;
}

void define_kernel(llvm::Module& module, const tir::Kernel& kernel, int capability) {
  llvm::Function* function = declare_entry(module, kernel);
  llvm::IRBuilder<> b(llvm::BasicBlock::Create(module.getContext(), "entry", function));
  auto* shared = new llvm::GlobalVariable(module, llvm::ArrayType::get(b.getInt8Ty(), 0), false,
                                          llvm::GlobalValue::ExternalLinkage, nullptr, "tiles", nullptr,
                                          llvm::GlobalValue::NotThreadLocal, kSharedSpace);
  shared->setAlignment(llvm::Align(kAlignment));

  PtxEmitter emitter(b, kernel, capability);
  llvm::Argument* parameter = function->arg_begin();
  for (size_t i = 0; i < kernel.buffers.size(); ++i) {
    const tir::Scope scope = kernel.buffers[i].scope;
    ensure(scope != tir::Scope::Scratch, "a GPU kernel has no scratch");
    if (tir::is_argument(kernel.buffers[i])) emitter.set_buffer(i, parameter++);
    if (scope == tir::Scope::Shared)
      emitter.set_buffer(i, b.CreatePtrAdd(shared, b.getInt32(hint(tir::offset_in_scope(kernel, i)))));
  }
  for (const Expr& size : kernel.sizes) emitter.set_variable(size, parameter++);
  emitter.set_error_word(parameter);
  emitter.set_variable(kernel.task, b.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_ctaid_x, {}));
  emitter.set_variable(kernel.thread, b.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_tid_x, {}));
  emitter.emit(kernel.body);
  b.CreateRetVoid();
}

}  // namespace

std::string generate_ptx(const tir::Kernel& kernel, int capability, int ptx_version, CodeForm form) {
  const Machine machine{"nvptx64-nvidia-cuda", fmt::format("sm_{}", capability), fmt::format("+ptx{}", ptx_version)};
  return generate_code(machine, form, [&](llvm::Module& module) { define_kernel(module, kernel, capability); });
}

}  // namespace kiln
