#pragma once

#include <string>
#include <string_view>

#include "compiler/rules/cpu/cpu_rules.h"
#include "targets/cpu/instruction_set.h"
#include "targets/llvm/machine.h"

namespace kiln {

// A CPU to generate code for.
struct Processor {
  Machine machine;
  CpuTarget target;
};

// Any processor with this instruction set, under the system that the triple names. Nothing in it comes from the host.
Processor generic_processor(const InstructionSet& set, const std::string& triple);

// The host's for an empty name. A name such as "avx2" or "x86-64-v3" keeps to that instruction set.
// `allows_bf16` has an effect only where there are instructions for it.
Processor find_processor(std::string_view name, bool allows_bf16 = false);

}  // namespace kiln
