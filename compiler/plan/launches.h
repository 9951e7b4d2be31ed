#pragma once

#include <vector>

#include "compiler/expr/traverse.h"
#include "compiler/plan/backend.h"
#include "compiler/plan/dataflow.h"
#include "vm/digest.h"

namespace kiln {

// A kernel and the memory that it is given.
struct PlannedLaunch {
  Scheduled scheduled;
  tir::Kernel kernel;
  Digest identity;           // of the kernel's code
  std::vector<int> storage;  // for each argument, the dataflow's buffer that owns its memory
  int output = -1;           // the one of those that it writes
  bool falls_back = false;   // so it is for the backend's fallback
  Substitution fixed_sizes;  // the values of those of the kernel's sizes that are symbols only so that others share it

  const Nest& last_nest() const { return scheduled.schedule.group().nests.back(); }
};

// Schedules and lowers each group, after any preludes that its schedule asks for. Their buffers join the dataflow.
// A nest that the device cannot run goes to the backend's fallback.
std::vector<PlannedLaunch> plan_launches(const std::vector<Group>& groups, const Backend& backend,
                                         const SizeOracle& holds, Dataflow& flow);

}  // namespace kiln
