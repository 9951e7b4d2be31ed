#pragma once

#include <vector>

#include "compiler/schedule/schedule.h"
#include "compiler/tir/tir.h"

namespace kiln::tir {

struct Lowered {
  Kernel kernel;
  std::vector<int> arguments;  // the group's buffer for each of the kernel's arguments
};

// Turns a schedule into loops, once. The preludes are not part of the result.
Lowered lower(const Schedule& schedule);

}  // namespace kiln::tir
