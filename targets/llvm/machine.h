#pragma once

#include <functional>
#include <string>

namespace llvm {
class Module;
}

namespace kiln {

// A processor, in LLVM's terms.
struct Machine {
  std::string triple;
  std::string processor;
  std::string features;
};

enum class CodeForm { Ir, Assembly, Object };

// Lets `build` fill a new module, cleans it up, and gives it in the form asked for. Calls share nothing, so threads
// may make them at once. TIR is already vectorized and unrolled, and LLVM's own optimizer would only add time.
std::string generate_code(const Machine& machine, CodeForm form, const std::function<void(llvm::Module&)>& build);

// The processor that this program runs on.
Machine host_machine();

}  // namespace kiln
