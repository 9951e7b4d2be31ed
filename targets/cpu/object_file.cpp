#include "targets/cpu/object_file.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

#include "targets/cpu/backend.h"

namespace kiln {
namespace {

using llvm::Constant;

bool is_supported(const llvm::Triple& triple) {
  const bool has_kernels = triple.getArch() == llvm::Triple::x86_64 || triple.getArch() == llvm::Triple::aarch64;
  const bool has_narrow_pointers = triple.isX32() || triple.getEnvironment() == llvm::Triple::GNUILP32;
  const bool has_own_calls = triple.isArm64e() || triple.isWindowsArm64EC();
  const bool has_format = triple.isOSBinFormatELF() || (triple.isOSBinFormatCOFF() && triple.isOSWindows()) ||
                          (triple.isOSBinFormatMachO() && triple.isOSDarwin());
  return has_kernels && !has_own_calls && !has_narrow_pointers && has_format && !triple.isOSUnknown();
}

llvm::GlobalVariable* define_data(llvm::Module& module, const std::string& name, Constant* contents) {
  auto* data = llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(name, contents->getType()));
  data->setInitializer(contents);
  data->setConstant(true);
  data->setLinkage(llvm::GlobalValue::InternalLinkage);
  data->setAlignment(llvm::Align(kAlignment));
  return data;
}

Constant* bytes_of(llvm::LLVMContext& context, const void* data, size_t size) {
  return llvm::ConstantDataArray::getString(context, {static_cast<const char*>(data), size}, false);
}

// Frees each weight once LLVM has its copy.
Constant* lay_out(llvm::LLVMContext& context, const std::vector<CompiledModel::Extent>& extents,
                  std::vector<Memory>& weights) {
  const char padding[kAlignment] = {};
  std::vector<Constant*> pieces;
  for (size_t i = 0, end = 0; i < extents.size(); end = extents[i].offset + extents[i].bytes, ++i) {
    pieces.push_back(bytes_of(context, padding, extents[i].offset - end));
    pieces.push_back(bytes_of(context, std::exchange(weights[i], nullptr).get(), extents[i].bytes));
  }
  return llvm::ConstantStruct::getAnon(context, pieces, true);
}

}  // namespace

class ObjectFile::Gatherer final : public Backend {
 public:
  Gatherer(ObjectFile& file, const InstructionSet& set)
      : file_(file), set_(set), rules_(make_cpu_rules(generic_processor(set, file.triple_).target)) {}

  const Rules& rules() const override { return *rules_; }
  std::string identity() const override { return fmt::format("object {} {}", file_.triple_, set_.name); }

  std::string compile(const tir::Kernel& kernel) const override {
    file_.functions_.push_back({&set_, kernel});
    return std::to_string(file_.functions_.size() - 1);
  }

  std::shared_ptr<const Kernel> load(const std::string&) const override {
    report_bug("only a linker loads an object file");
  }
  std::optional<std::string> listing(const tir::Kernel&, std::string_view) const override { return std::nullopt; }
  std::string listing_stages() const override { return ""; }

 private:
  ObjectFile& file_;
  const InstructionSet& set_;
  std::unique_ptr<Rules> rules_;
};

ObjectFile::ObjectFile(const std::string& triple)
    : triple_(triple.empty() ? host_machine().triple : llvm::Triple::normalize(triple)) {
  const llvm::Triple parsed(triple_);
  if (!is_supported(parsed)) {
    fail(Status::InvalidArgument,
         "kiln cannot compile for \"{}\": give the triple of a 64-bit x86 or Arm system, such as x86_64-linux-gnu, "
         "x86_64-w64-mingw32, aarch64-linux-android or arm64-apple-ios14",
         triple);
  }
  architecture_ = llvm::Triple::getArchTypeName(parsed.getArch());
  extension_ = parsed.isWindowsMSVCEnvironment() ? "obj" : "o";
}

std::shared_ptr<const Backend> ObjectFile::backend(const InstructionSet& set) {
  if (set.architecture != architecture_) fail(Status::InvalidArgument, "{} has no {}", triple_, set.name);
  return std::make_shared<Gatherer>(*this, set);
}

std::string ObjectFile::write(const std::string& symbol, const CompiledModel& model,
                              std::vector<Memory> weights) const {
  // Each function names its own processor.
  return generate_code({triple_}, CodeForm::Object, [&](llvm::Module& module) {
    llvm::LLVMContext& context = module.getContext();
    std::vector<Constant*> table;
    for (const auto& [set, kernel] : functions_) {
      llvm::Function* function = define_kernel(module, kernel, generic_processor(*set, triple_).target);
      function->setName(fmt::format("{}_{}_kernel{}", symbol, set->name, table.size()));
      function->setLinkage(llvm::GlobalValue::InternalLinkage);
      function->setUWTableKind(llvm::UWTableKind::Default);  // for profilers and crash reporters
      function->addFnAttr("target-cpu", set->processor);
      function->addFnAttr("target-features", set->features);
      table.push_back(function);
    }

    const auto integer = [&](unsigned bits, uint64_t value) {
      return llvm::ConstantInt::get(llvm::Type::getIntNTy(context, bits), value);
    };
    const std::string description = describe(model);
    const Digest checksum = Digest::of(description);
    auto* table_type = llvm::ArrayType::get(llvm::PointerType::getUnqual(context), table.size());
    Constant* const fields[] = {
        bytes_of(context, kiln_compiled::kMagic, sizeof kiln_compiled::kMagic),
        integer(32, kiln_compiled::kFormat),
        integer(64, checksum.low),
        integer(64, checksum.high),
        define_data(module, symbol + "_description", bytes_of(context, description.data(), description.size())),
        integer(64, description.size()),
        define_data(module, symbol + "_constants", lay_out(context, model.weights, weights)),
        integer(64, model.weights.empty() ? 0 : model.weights.back().offset + model.weights.back().bytes),
        define_data(module, symbol + "_functions", llvm::ConstantArray::get(table_type, table)),
        integer(64, table.size()),
    };
    define_data(module, symbol, llvm::ConstantStruct::getAnon(context, fields))
        ->setLinkage(llvm::GlobalValue::ExternalLinkage);
  });
}

}  // namespace kiln
