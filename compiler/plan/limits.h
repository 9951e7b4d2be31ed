#pragma once

#include <cstdint>
#include <functional>

#include "compiler/expr/expr.h"
#include "vm/memory.h"

namespace kiln {

// What a device demands of a plan. Unlike anything that the rules say, these bear on whether it can run.
struct Limits {
  int buffers = INT32_MAX;            // the most arguments of one kernel; a range check takes up one
  int64_t buffer_bytes = INT64_MAX;   // the largest argument
  int64_t alignment = kAlignment;     // of each argument
  int64_t segment_bytes = INT64_MAX;  // as in Device
};

// Answers a question about sizes for the call at hand, and makes the answer a guard of the plan.
using SizeOracle = std::function<bool(const Expr& condition)>;

}  // namespace kiln
