#include "compiler/te/update.h"

#include "vm/error.h"

namespace kiln {

Update::Update(Stages& stages, DType dtype, Shape shape)
    : stages_(stages), stage_{.kind = Stage::Kind::Update, .dtype = dtype, .shape = std::move(shape)} {}

Update::Update(const Tensor& initial) : Update(initial.stages(), initial.dtype(), initial.shape()) {
  stage_.pieces.push_back({initial, Indices(initial.rank(), 0)});
}

Indices Update::free(const Shape& extents) {
  ensure(stage_.ordered_extents.empty(), "an update's free axes come first");
  Indices at;
  for (const Expr& extent : extents) at.push_back(stage_.axes.emplace_back(loop_var(extent)));
  return at;
}

Indices Update::ordered(const Shape& extents) {
  Indices at;
  for (const Expr& extent : extents) at.push_back(ordered(extent, extent));
  return at;
}

Expr Update::ordered(const Expr& extent, const Expr& most) {
  stage_.ordered_extents.push_back(min(extent, most));
  return stage_.axes.emplace_back(loop_var(most));
}

Tensor Update::write(Indices position, const Expr& value) {
  ensure(position.size() == stage_.shape.size() && value.dtype() == stage_.dtype,
         "an update writes an element of its own dtype");
  stage_.position = std::move(position);
  stage_.body = value;
  return stages_.add(std::move(stage_));
}

// The turns are one more ordered axis. Once a rule unrolls it, the selects fold away.
Tensor Update::write_in_turn(const std::vector<Write>& writes) {
  const Expr turn = ordered(writes.size(), writes.size());
  auto [position, value] = writes[0];
  for (size_t w = 1; w < writes.size(); ++w) {
    for (size_t d = 0; d < position.size(); ++d) position[d] = select(eq(turn, w), writes[w].position[d], position[d]);
    value = select(eq(turn, w), writes[w].value, value);
  }
  return write(std::move(position), value);
}

}  // namespace kiln
