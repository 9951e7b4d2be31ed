#pragma once

#include "vm/plan.h"
#include "vm/program.h"

// The interpreter checks nothing, so these first make sure that every number in the code refers to something.
namespace kiln {

void verify(const Program& program);
void verify(const Plan& plan, const Program& program, int region);

}  // namespace kiln
