#pragma once

#include <optional>
#include <vector>

#include "compiler/te/stages.h"

namespace kiln {

// A stage as the planner sees it, and what becomes of it.
struct FusedStage {
  enum class Fate : uint8_t {
    Dead,     // no output needs it
    Stored,   // it has a buffer
    Inlined,  // its readers compute the elements that they need
  };

  Fate fate = Fate::Dead;
  // Those of a Compute or Update stage, with any very short reduction written out as arithmetic.
  Expr body;
  std::optional<Reduction> reduction;
  // For a stored reduction, itself; for the last stage of an epilogue, the reduction that it follows.
  int finishes = -1;

  std::vector<int> readers;  // stages that load it
  int copies = 0;            // places where it is wanted whole: outputs, and pieces of larger tensors
};

// Decides which stages get a buffer. Each reduction takes the elementwise stages after it as its epilogue; any other
// stage is inlined unless computing it again costs more than passing it through memory.
std::vector<FusedStage> fuse(const Stages& stages, const std::vector<Tensor>& outputs);

// The axes of a stage whose extent is not 1.
Exprs proper_axes(const Stage& stage);

}  // namespace kiln
