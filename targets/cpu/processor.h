#pragma once

#include <string>
#include <string_view>

#include "compiler/rules/cpu/cpu_rules.h"
#include "targets/llvm/machine.h"

namespace kiln {

// A CPU to generate code for.
struct Processor {
  Machine machine;
  CpuTarget target;
  std::string description;
  bool runs_here = true;
};

// The host's for an empty name. On x86-64, "avx512", "avx2" and "sse4" name any processor with that instruction set.
Processor find_processor(std::string_view name);

}  // namespace kiln
