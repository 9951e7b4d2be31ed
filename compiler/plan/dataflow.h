#pragma once

#include <map>
#include <vector>

#include "compiler/plan/fusion.h"
#include "compiler/schedule/nest.h"

namespace kiln {

// A region after fusion: loop nests in an order in which they can run, and the buffers between them.
// A stored stage's buffer has the stage's id.
struct Dataflow {
  // Memory that the plan does not make itself.
  struct Home {
    enum class Kind : uint8_t { Input, Output, Weight };
    Kind kind;
    int slot;
  };

  // A buffer that is a box within another, so that writing it writes that one.
  struct View {
    int parent;
    Indices origin;
  };

  std::vector<Nest> nests;
  Buffers buffers;
  std::map<int, Home> homes;
  std::map<int, View> views;

  // The buffer that owns this one's memory.
  int owner(int buffer) const {
    for (auto view = views.find(buffer); view != views.end(); view = views.find(buffer)) buffer = view->second.parent;
    return buffer;
  }
};

// Of a buffer that owns its memory.
inline Expr bytes_of(const Buffer& buffer) { return (product(buffer.shape) + buffer.gaps) * size_of(buffer.dtype); }

// Only inputs, outputs and weights have a layout so far.
Dataflow build_dataflow(const Stages& stages, const std::vector<FusedStage>& fused, const std::vector<Tensor>& outputs);

}  // namespace kiln
