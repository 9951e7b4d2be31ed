#pragma once

#include <cstdint>

namespace kiln {

// What one core of a processor does in a cycle, for ops that have more than one algorithm. It bears only on speed.
struct Throughput {
  int64_t lanes;          // of float32 in a vector
  double multiply_adds;   // of vectors
  double streamed_bytes;  // of weights that are too many for the caches
};

}  // namespace kiln
