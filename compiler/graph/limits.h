#pragma once

#include <cstdint>

// How large a model's graph may be. docs/faults.md lists these with the other limits.
namespace kiln {

inline constexpr int64_t kMostNodes = int64_t{1} << 20;
// How many nodes may come from writing out calls of functions, and how many values from lowering sequences.
inline constexpr int64_t kMostCopiedNodes = int64_t{1} << 18;
// The sum, over the ops that take a sequence, of the items that it is known to have.
inline constexpr int64_t kMostSequenceWork = int64_t{1} << 23;
// Every pass over a graph recurses once for each level of these.
inline constexpr int kMostNestedSubgraphs = 24;
inline constexpr int kMostNestedCalls = 64;

}  // namespace kiln
