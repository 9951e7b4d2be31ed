#pragma once

#include <memory>
#include <vector>

#include "vm/device.h"
#include "vm/plan.h"
#include "vm/signature.h"

namespace kiln {

struct Specialization {
  Plan plan;
  std::vector<std::shared_ptr<const Kernel>> kernels;
  int kernels_compiled = 0;  // the rest came from a cache
};

// The VM's only link to a compiler. Threads may share one.
class Specializer {
 public:
  virtual ~Specializer() = default;
  // If not, it only looks plans up, which a run that may not compile can wait for.
  virtual bool compiles() const { return true; }
  // The plan serves the signature's inputs, and as many other values of its free sizes as it can.
  virtual Specialization specialize(const Signature& signature) = 0;
};

}  // namespace kiln
