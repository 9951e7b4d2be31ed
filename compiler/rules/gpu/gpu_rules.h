#pragma once

#include <memory>
#include <vector>

#include "compiler/rules/rules.h"

namespace kiln {

// What the rules know about a GPU. The defaults are the least that Vulkan promises.
struct GpuTarget {
  // Aligned runs of this many threads can exchange values without shared memory; 1 where that is not known.
  int subgroup_size = 1;
  int block_threads = 128;             // the most in one block; a power of two
  int64_t shared_bytes = 16 << 10;     // the most for one block
  int multiprocessors = 8;             // how many blocks it takes to occupy the device
  int buffers = 4;                     // the most that one kernel can take as arguments
  bool copies_asynchronously = false;  // has tir's AsyncCopy
  bool has_wide_matrix_unit = false;   // and WideMatrixStep
  std::vector<DType> matrix_dtypes;    // those that tir's MatrixStep may multiply
};

std::unique_ptr<Rules> make_gpu_rules(const GpuTarget& gpu);

}  // namespace kiln
