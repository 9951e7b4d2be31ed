#pragma once

#include <span>
#include <string_view>

namespace kiln {

// A level of vector instructions, which names any processor that has it.
struct InstructionSet {
  std::string_view name;
  std::string_view architecture;  // as a triple starts
  std::string_view processor;     // these two in LLVM's terms
  std::string_view features;
  int vector_bytes;
  int vector_registers;
  bool (*runs_here)();
};

// Those of every architecture. Within one, the best comes first.
std::span<const InstructionSet> instruction_sets();

// By its name, or that of its processor. Refuses any other, and lists those that exist.
const InstructionSet& find_instruction_set(std::string_view name);
// The best that this processor has.
const InstructionSet& host_instruction_set();

}  // namespace kiln
