#pragma once

#include <memory>

#include "compiler/rules/rules.h"

namespace kiln {

// How a processor sums products of 8-bit integers.
enum class ByteDot : uint8_t {
  None,
  Pairs,      // x86: two products of 16 bits at a time
  Vnni,       // x86: four of uint8 and int8
  ArmSigned,  // four of int8 and int8
  ArmMixed,   // four of uint8 and int8
};

// What the rules know about a processor.
struct CpuTarget {
  int vector_bytes = 16;
  int vector_registers = 16;
  int64_t l2_bytes = 512 << 10;  // for each core
  ByteDot byte_dot = ByteDot::None;
  bool rounds_to_bfloat16 = false;  // it has such dot products, and the host allows them for float32
};

std::unique_ptr<Rules> make_cpu_rules(const CpuTarget& cpu);

}  // namespace kiln
