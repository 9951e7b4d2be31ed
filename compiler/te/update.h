#pragma once

#include "compiler/te/stages.h"

namespace kiln {

// Builds the one kind of stage that has state, for what a pure stage cannot do in linear time:
//
//   self = initial;  for free axes:  for ordered axes:  self[position] = value
//
// The points of the free axes run in any order or at once, so none may touch an element that another writes. The
// ordered axes are plain nested loops. The result is therefore the same on any number of threads.
class Update {
 public:
  struct Write {
    Indices position;
    Expr value;
  };

  explicit Update(const Tensor& initial);
  // With no initial tensor, an element that is not yet written may hold anything.
  Update(Stages& stages, DType dtype, Shape shape);

  Indices free(const Shape& extents);
  // Ordered axes come after the free ones, outermost first.
  Indices ordered(const Shape& extents);
  // One whose extent, up to `most`, depends on the axes before it or on data. It is found as the loop starts.
  Expr ordered(const Expr& extent, const Expr& most);
  // Skips the points at which the condition fails.
  void only_if(const Expr& condition) { ordered(select(condition, 1, 0), 1); }

  // An element as the writes so far have left it. The indices must be in range, as for a Tensor.
  Expr operator()(const Indices& at) const { return load(stage_.dtype, Stage::kSelf, at); }

  // Each of these finishes the stage.
  Tensor write(Indices position, const Expr& value);
  // Several writes at each point, of which each sees those before it.
  Tensor write_in_turn(const std::vector<Write>& writes);

 private:
  Stages& stages_;
  Stage stage_;
};

}  // namespace kiln
