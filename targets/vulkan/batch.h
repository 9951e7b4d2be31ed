#pragma once

#include <vector>

#include "targets/vulkan/heap.h"
#include "targets/vulkan/kernels.h"

namespace kiln::vulkan {

// The work of one submission, as flat arrays that are cheap to compare with an earlier batch. Equal batches make the
// same commands.
struct Batch {
  struct Range {
    Address start;
    uint64_t bytes;

    bool operator==(const Range&) const = default;
  };

  // Each takes the next `ranges` ranges and `constants` push constants.
  struct Step {
    const Pipeline* pipeline;  // null for a copy, whose two ranges are its source and its destination
    uint64_t serial;           // of the pipeline
    uint32_t ranges;
    uint32_t constants;  // as in Image: the first is the number of tasks

    bool operator==(const Step&) const = default;
  };

  std::vector<Step> steps;
  std::vector<Range> ranges;
  std::vector<int32_t> constants;

  bool operator==(const Batch&) const = default;

  // Of a Pipeline.
  void add_launch(const Launch& launch, Address error_word);
  void add_copy(const std::byte* to, const std::byte* from, size_t bytes);

  void clear() {
    steps.clear();
    ranges.clear();
    constants.clear();
  }
};

}  // namespace kiln::vulkan
