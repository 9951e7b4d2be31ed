// No model should get LLVM into these states. If one does, the host must live.
#include <doctest/doctest.h>
#include <llvm-c/Core.h>

#include "targets/llvm/machine.h"
#include "vm/error.h"

namespace kiln {
namespace {

// Compiles a function whose body `fill` writes.
std::string compile(const std::function<void(LLVMModuleRef, LLVMBuilderRef, LLVMTypeRef)>& fill) {
  return generate_code(host_machine(), CodeForm::Object, [&](llvm::Module& its_module) {
    const auto module = reinterpret_cast<LLVMModuleRef>(&its_module);
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), nullptr, 0, 0);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, LLVMAddFunction(module, "f", type), ""));
    fill(module, builder, type);
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
  });
}

TEST_CASE("an instruction that LLVM cannot select is an error, and compiling goes on working") {
  const auto gpu_fence = [](LLVMModuleRef module, LLVMBuilderRef builder, LLVMTypeRef type) {
    LLVMBuildCall2(builder, type, LLVMAddFunction(module, "llvm.nvvm.membar.gl", type), nullptr, 0, "");
  };
  for (int round = 0; round < 2; ++round) {
    CHECK_THROWS_WITH_AS(compile(gpu_fence), doctest::Contains("Cannot select"), Error);
    CHECK_FALSE(compile([](LLVMModuleRef, LLVMBuilderRef, LLVMTypeRef) {}).empty());
  }
}

TEST_CASE("an error that LLVM would print before it exits is an error of kiln's") {
  const auto forbidden_call = [](LLVMModuleRef module, LLVMBuilderRef builder, LLVMTypeRef type) {
    LLVMValueRef callee = LLVMAddFunction(module, "g", type);
    LLVMAddTargetDependentFunctionAttr(callee, "dontcall-error", "forbidden");
    LLVMBuildCall2(builder, type, callee, nullptr, 0, "");
  };
  CHECK_THROWS_WITH_AS(compile(forbidden_call), doctest::Contains("forbidden"), Error);
}

}  // namespace
}  // namespace kiln
