#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "compiler/aot/region_cover.h"
#include "vm/compiled_model.h"

namespace kiln::aot {

// Computes the constants of plans on the host, and lays out one copy of each for all plans and variants.
class Bakery {
 public:
  Bakery(const Program& program, std::shared_ptr<KernelCache> kernels, std::shared_ptr<Device> host);

  const Backend& backend() const { return kernels_->backend(); }

  // The draft's plan, with each constant that its body reads as one of the weights below, and no fillers.
  Plan bake(const Draft& draft);

  const std::vector<CompiledModel::Extent>& extents() const { return extents_; }
  // The bytes for each extent.
  std::vector<Memory> take_contents() && { return std::move(contents_); }

 private:
  Specialization with_fillers(const Compiler::Planned& planned);
  int weight_for(const Plan::Constant& constant, const Memory& memory);

  const Program& program_;
  std::shared_ptr<KernelCache> kernels_;
  std::unique_ptr<Device> device_;
  ConstantStore store_;
  std::vector<CompiledModel::Extent> extents_;
  std::vector<Memory> contents_;
  std::unordered_map<Digest, int> by_contents_;
};

}  // namespace kiln::aot
