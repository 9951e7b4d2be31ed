#pragma once

#include <memory>

#include "compiler/rules/rules.h"

namespace kiln {

// What the rules know about a processor.
struct CpuTarget {
  int vector_bytes = 16;
  int vector_registers = 16;
  int64_t l2_bytes = 512 << 10;  // for each core
};

std::unique_ptr<Rules> make_cpu_rules(const CpuTarget& cpu);

}  // namespace kiln
