#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/plan/backend.h"
#include "targets/cpu/processor.h"
#include "vm/compiled_model.h"

namespace kiln {

// Gathers a compiled model's CPU kernels, and writes them and its data as one object file for a system's linker.
class ObjectFile {
 public:
  // Empty is the host. Refuses what is not x86-64 or AArch64 under a known system.
  explicit ObjectFile(const std::string& triple);

  const std::string& triple() const { return triple_; }
  // As an InstructionSet has it.
  const std::string& architecture() const { return architecture_; }
  const std::string& extension() const { return extension_; }

  // A backend whose `compile` adds the kernel to this file, which must outlive it. An image is the position of a
  // function in kiln_compiled, in decimal.
  std::shared_ptr<const Backend> backend(const InstructionSet& set);

  // Defines `symbol` as a kiln_compiled. `weights` has the bytes of each of the model's extents.
  std::string write(const std::string& symbol, const CompiledModel& model, std::vector<Memory> weights) const;

 private:
  class Gatherer;
  struct Function {
    const InstructionSet* set;
    tir::Kernel kernel;
  };

  std::string triple_;
  std::string architecture_;
  std::string extension_;
  std::vector<Function> functions_;
};

}  // namespace kiln
