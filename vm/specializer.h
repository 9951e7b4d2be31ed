#pragma once

#include <memory>
#include <span>
#include <vector>

#include "vm/device.h"
#include "vm/plan.h"

namespace kiln {

// What a plan is asked for.
struct Signature {
  int region = 0;
  std::span<const Array* const> inputs;  // with data on the host where it decides a shape
  std::vector<uint32_t> free_axes;       // for each input, a bit for each axis that is to be a symbol; may be empty
};

struct Specialization {
  Plan plan;
  std::vector<std::shared_ptr<const Kernel>> kernels;
  int kernels_compiled = 0;  // the rest came from a cache
};

// The VM's only link to a compiler.
class Specializer {
 public:
  virtual ~Specializer() = default;
  virtual Specialization specialize(const Signature& signature) = 0;
};

}  // namespace kiln
