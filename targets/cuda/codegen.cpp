#include "targets/cuda/codegen.h"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include "compiler/expr/traverse.h"
#include "targets/cuda/ptx_emitter.h"
#include "vm/error.h"

namespace kiln {
namespace {

namespace Intrinsic = llvm::Intrinsic;

constexpr const char* kTriple = "nvptx64-nvidia-cuda";
constexpr unsigned kGlobalSpace = 1;
constexpr unsigned kSharedSpace = 3;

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

  // Left to guess, the assembler spills a few registers to fit one more small block on a multiprocessor.
  if (kernel.threads <= 128) function->addFnAttr("nvvm.minctasm", "2");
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
  shared->setAlignment(llvm::Align(1024));  // as swizzled tiles need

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
  // Wide matrix steps are among the instructions of sm_90 that later GPUs do not promise to have.
  const Machine machine = has_wide_steps(kernel)
                              ? Machine{kTriple, "sm_90a", "+ptx80"}
                              : Machine{kTriple, fmt::format("sm_{}", capability), fmt::format("+ptx{}", ptx_version)};
  return generate_code(machine, form, [&](llvm::Module& module) { define_kernel(module, kernel, capability); });
}

}  // namespace kiln
