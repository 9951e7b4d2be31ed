#include "targets/cpu/processor.h"

#include <unistd.h>

namespace kiln {

Processor generic_processor(const InstructionSet& set, const std::string& triple) {
  return {{triple, std::string(set.processor), std::string(set.features)}, {set.vector_bytes, set.vector_registers}};
}

Processor find_processor(std::string_view name) {
  const Machine host = host_machine();
  const InstructionSet& set = name.empty() ? host_instruction_set() : find_instruction_set(name);
  Processor processor =
      generic_processor(set, std::string(set.architecture) + host.triple.substr(host.triple.find('-')));
  if (name.empty()) processor.machine = host;
  if (const int64_t l2 = sysconf(_SC_LEVEL2_CACHE_SIZE); l2 > 0) processor.target.l2_bytes = l2;
  return processor;
}

}  // namespace kiln
