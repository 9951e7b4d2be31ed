#pragma once

#include <set>
#include <variant>

#include "compiler/plan/compiler.h"
#include "compiler/rules/cpu/cpu_rules.h"
#include "compiler/rules/gpu/gpu_rules.h"
#include "vm/context.h"

namespace kiln::test {

// Hardware that need not be present.
struct Target {
  std::string name;
  std::variant<CpuTarget, GpuTarget> description;
  bool offers_throughput = false;  // so that ops may choose algorithms that are not exact on small integers

  const GpuTarget* gpu() const { return std::get_if<GpuTarget>(&description); }
};

// Three CPUs, an H100, the same with one multiprocessor, and the least that Vulkan promises. With few
// multiprocessors, small tensors get the schedules that large ones get on a real GPU.
const std::vector<Target>& targets();
const Target& target_named(std::string_view name);

// What the compiler and the VM have done for a model so far.
struct Trace {
  std::set<std::string> rules;
  std::vector<Schedule> schedules;
  std::vector<int64_t> launches;  // the tasks of each
};

// A model that goes through the whole compiler and VM, with the TIR interpreter as its device. All memory is poisoned
// before use, and a kernel that exceeds a limit of the target is refused.
class InterpretedModel {
 public:
  InterpretedModel(Graph graph, const Target& target);

  std::vector<Array> run(const std::vector<Array>& inputs);

  const Trace& trace() const { return *trace_; }
  int64_t plans_built() const { return context_.model().stats().plans_built; }

 private:
  std::shared_ptr<Trace> trace_ = std::make_shared<Trace>();
  Context context_;
};

}  // namespace kiln::test
