#include "targets/cpu/processor.h"

#include <unistd.h>

#include "vm/error.h"

namespace kiln {
namespace {

struct InstructionSet {
  std::string_view name;
  std::string_view architecture;  // as a triple starts
  std::string_view feature;       // the last that a processor gets of all those that it stands for
  std::string_view generic_processor;
  int vector_bytes;
  int vector_registers;
};

// Best first.
constexpr InstructionSet kInstructionSets[] = {
    {"avx512", "x86_64", "avx512vl", "x86-64-v4", 64, 32}, {"avx2", "x86_64", "avx2", "x86-64-v3", 32, 16},
    {"sse4", "x86_64", "sse4.2", "x86-64-v2", 16, 16},     {"sse2", "x86_64", "sse2", "x86-64", 16, 16},
    {"neon", "aarch64", "neon", "generic", 16, 32},
};

}  // namespace

Processor find_processor(std::string_view name) {
  const Machine host = host_machine();
  std::string known;
  for (const InstructionSet& set : kInstructionSets) {
    if (!host.triple.starts_with(set.architecture)) continue;
    known += fmt::format(", cpu:{}", set.name);
    const bool runs_here = (host.features + ",").find(fmt::format("+{},", set.feature)) != std::string::npos;
    if (name.empty() ? !runs_here : name != set.name) continue;

    Processor processor{host, {set.vector_bytes, set.vector_registers}, {}, runs_here};
    if (!name.empty()) processor.machine = {host.triple, std::string(set.generic_processor), ""};
    if (const int64_t l2 = sysconf(_SC_LEVEL2_CACHE_SIZE); l2 > 0) processor.target.l2_bytes = l2;
    processor.description = fmt::format("{} with {}", processor.machine.processor, set.name);
    return processor;
  }
  if (name.empty()) fail(Status::Unsupported, "kiln has no vector code for {} on {}", host.processor, host.triple);
  fail(Status::InvalidArgument, "there is no target \"cpu:{}\": the CPU targets are cpu{}", name, known);
}

}  // namespace kiln
