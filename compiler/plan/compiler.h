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

std::vector<Plan::Parameter> parameters_of(const Program::Region& region, const Signature& signature);

// Builds the plans of one model.
class Compiler final : public Specializer {
 public:
  // Receives a file's name and text.
  using Sink = std::function<void(const std::string& name, const std::string& text)>;

  struct Planned {
    Stages stages;
    Dataflow flow;
    std::vector<PlannedLaunch> launches;
    Plan plan;
    std::vector<const PlannedLaunch*> kernels;  // a launch of each of the plan's kernels
  };

  // Checks the graph's ops and cuts it into regions, but compiles nothing.
  Compiler(Graph graph, std::shared_ptr<KernelCache> kernels);

  const Graph& graph() const { return graph_; }
  const Partition& partition() const { return partition_; }
  const Program& program() const { return partition_.program; }
  const Backend& backend() const { return kernels_->backend(); }

  Specialization specialize(const Signature& signature) override;

  // Plans for any backend, with no need of its device.
  std::unique_ptr<Planned> plan(const Signature& signature, const Backend& backend) const;
  // The same, and shows one stage of the work.
  Plan dump(const Signature& signature, const Backend& backend, std::string_view stage, const Sink& sink) const;

 private:
  std::unique_ptr<Planned> plan(const Signature& signature, Symbols symbols, const Backend& backend) const;

  Graph graph_;
  Partition partition_;
  std::shared_ptr<KernelCache> kernels_;
  StoredPlans stored_;
};

}  // namespace kiln
