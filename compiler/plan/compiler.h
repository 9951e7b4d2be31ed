#pragma once

#include <functional>
#include <memory>
#include <string>

#include "compiler/graph/regions.h"
#include "compiler/plan/kernel_cache.h"
#include "compiler/plan/stored_plans.h"
#include "compiler/plan/symbols.h"
#include "vm/specializer.h"

namespace kiln {

// Builds the plans of one model.
class Compiler final : public Specializer {
 public:
  // Receives a file's name and text.
  using Sink = std::function<void(const std::string& name, const std::string& text)>;

  // Checks the graph's ops and cuts it into regions, but compiles nothing.
  Compiler(Graph graph, std::shared_ptr<KernelCache> kernels);

  const Program& program() const { return partition_.program; }
  const Backend& backend() const { return kernels_->backend(); }

  Specialization specialize(const Signature& signature) override;

  // Plans for any backend, with no need of its device, and shows one stage of the work. Returns the plan.
  Plan dump(const Signature& signature, const Backend& backend, std::string_view stage, const Sink& sink) const;

 private:
  struct Planned;
  std::unique_ptr<Planned> plan(const Signature& signature, Symbols symbols, const Backend& backend) const;
  std::unique_ptr<Planned> plan(const Signature& signature, const Backend& backend) const;

  Graph graph_;
  Partition partition_;
  std::shared_ptr<KernelCache> kernels_;
  StoredPlans stored_;
};

}  // namespace kiln
