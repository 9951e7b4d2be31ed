#pragma once

#include <vector>

#include "compiler/plan/dataflow.h"
#include "compiler/rules/rules.h"
#include "compiler/tir/tir.h"
#include "vm/digest.h"

namespace kiln {

// A kernel and the memory that it is given.
struct PlannedLaunch {
  Scheduled scheduled;
  tir::Kernel kernel;
  Digest identity;           // of the kernel's code
  std::vector<int> storage;  // for each argument, the dataflow's buffer that owns its memory
  int output = -1;           // the one of those that it writes

  const Nest& last_nest() const { return scheduled.schedule.group().nests.back(); }
};

// Schedules and lowers each group, after any preludes that its schedule asks for. Their buffers join the dataflow.
std::vector<PlannedLaunch> plan_launches(std::vector<Group> groups, const Rules& rules, Dataflow& flow);

}  // namespace kiln
