#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "vm/constants.h"
#include "vm/program.h"
#include "vm/specializer.h"

namespace kiln {

// A plan with the code and constants that it refers to by number.
struct LoadedPlan {
  Plan plan;
  std::vector<std::shared_ptr<const Kernel>> kernels;
  std::vector<Memory> constants;
};

// A program on a device, and the plans built for it so far. Threads may share it.
class Model {
 public:
  struct Stats {
    std::atomic<int64_t> plans_built{0};
    std::atomic<int64_t> kernels_compiled{0};
    std::atomic<int64_t> cpu_fallback_kernels{0};
    std::atomic<int64_t> compile_nanoseconds{0};
  };

  Model(Program program, std::shared_ptr<Device> device, std::shared_ptr<Specializer> specializer);

  const Program& program() const { return program_; }
  Device& device() const { return *device_; }
  const Stats& stats() const { return stats_; }

  // A plan that serves these inputs, built now if there is none. Callers whose plan exists never wait for a build.
  std::shared_ptr<const LoadedPlan> plan_for(int region, std::span<const Array* const> inputs);

 private:
  std::shared_ptr<const LoadedPlan> find(int region, std::span<const Array* const> inputs);
  std::shared_ptr<const LoadedPlan> build(int region, std::span<const Array* const> inputs);

  Program program_;
  std::shared_ptr<Device> device_;
  std::shared_ptr<Specializer> specializer_;
  Stats stats_;

  std::mutex plans_mutex_;
  std::vector<std::vector<std::shared_ptr<const LoadedPlan>>> plans_;  // for each region
  std::mutex build_mutex_;
  ConstantStore constants_;
};

// Passes shapes through the regions without running any, asking `plan_for` for the plan of each. It stops at the
// first region whose shapes depend on contents that are not at hand.
void walk_shapes(const Program& program, std::span<const Array> inputs,
                 const std::function<Plan(int region, std::span<const Array* const> inputs)>& plan_for);

}  // namespace kiln
