#include "targets/llvm/machine.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>

#include <llvm/Support/ManagedStatic.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>
#include <llvm/Transforms/Scalar.h>

#include <mutex>

#include "vm/error.h"

namespace kiln {
namespace {

// LLVM frees its tables only when asked, and a host may load and unload kiln many times.
const llvm::llvm_shutdown_obj shutdown_on_unload;

void register_targets() {
  static std::once_flag once;
  std::call_once(once, [] {

#define KILN_REGISTER(name)           \
  LLVMInitialize##name##TargetInfo(); \
  LLVMInitialize##name##Target();     \
  LLVMInitialize##name##TargetMC();   \
  LLVMInitialize##name##AsmPrinter()
    KILN_REGISTER(X86);
    KILN_REGISTER(AArch64);
    KILN_REGISTER(NVPTX);
#undef KILN_REGISTER
  });
}

std::unique_ptr<llvm::TargetMachine> target_machine(const Machine& machine) {
  register_targets();
  const llvm::Triple triple(machine.triple);
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!target) fail(Status::Unsupported, "this build cannot generate code for {}: {}", machine.triple, problem);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(triple, machine.processor, machine.features,
                                                                          {}, llvm::Reloc::PIC_, llvm::CodeModel::Small,
                                                                          llvm::CodeGenOptLevel::Default));
}

// Returns whether the target can write this type of file.
bool add_code_generation(llvm::TargetMachine& target, llvm::legacy::PassManager& passes, llvm::raw_pwrite_stream& out,
                         llvm::CodeGenFileType type) {
  auto* machine_module = new llvm::MachineModuleInfoWrapperPass(&target);
  llvm::TargetPassConfig* config = target.createPassConfig(passes);
  config->setDisableVerify(true);
  // These cores reorder for themselves. LLVM's scheduler would hoist loads until a full register tile spills.
  if (target.getTargetTriple().isX86()) config->disablePass(&llvm::MachineSchedulerID);
  passes.add(config);
  passes.add(machine_module);
  if (config->addISelPasses()) return false;
  config->addMachinePasses();
  config->setInitialized();
  return !target.addAsmPrinter(passes, out, nullptr, type, machine_module->getMMI().getContext());
}

}  // namespace

std::string generate_code(const Machine& machine, CodeForm form, const std::function<void(llvm::Module&)>& build) {
  const std::unique_ptr<llvm::TargetMachine> target = target_machine(machine);
  llvm::LLVMContext context;
  context.setDiscardValueNames(form != CodeForm::Ir);
  llvm::Module module("kiln", context);
  module.setTargetTriple(target->getTargetTriple());
  module.setDataLayout(target->createDataLayout());
  build(module);

  // LLVM would abort the process on a malformed module.
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  if (llvm::verifyModule(module, &stream)) fail(Status::Internal, "bug in kiln: invalid LLVM IR: {}", code.c_str());

  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(target->getTargetIRAnalysis()));
  passes.add(llvm::createSROAPass());
  passes.add(llvm::createEarlyCSEPass());
  if (form != CodeForm::Ir) {
    const auto type =
        form == CodeForm::Object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
    ensure(add_code_generation(*target, passes, stream, type), "the target can write this form of code");
  }
  passes.run(module);
  if (form == CodeForm::Ir) module.print(stream, nullptr);
  return std::string(code);
}

Machine host_machine() {
  register_targets();
  llvm::SubtargetFeatures features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) features.AddFeature(feature.first(), feature.second);
  return {llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str(), features.getString()};
}

}  // namespace kiln
