// Tiles in shared memory. Each thread fetches its share of a tile into registers and then deposits it, so that in a
// reduce loop the fetch of the next tile can overlap the arithmetic on the present one.
#include <algorithm>

#include "compiler/tir/nest_lowering.h"

namespace kiln::tir {

struct NestLowering::TileCopy {
  Block fetch;
  std::function<Block(const Expr& tile)> deposit;
  std::function<Expr(const Expr& tile)> element;  // the one that the loops are at
};

// The shared buffer has room for this many tiles.
NestLowering::TileCopy NestLowering::plan_copy(const Staging& staging, Pending pending, const Point& at,
                                               int64_t tiles) {
  const DType dtype = staging.operand.dtype();
  const Expr rows = at.extents[staging.rows.id];
  const Expr pitch = at.extents[staging.columns.id] + staging.padding;
  const int along = (staging.copies_down ? staging.rows : staging.columns).id;
  const int across = (staging.copies_down ? staging.columns : staging.rows).id;
  const Expr runs = at.extents[along] / staging.width;
  const Expr pieces = runs * at.extents[across];
  if (!pieces.is_const() || runs * staging.width != at.extents[along]) {
    refuse_schedule("stage", staging.columns, "a tile needs a fixed size that its copy width divides");
  }

  const Expr turn = loop_var(ceil_div(pieces, thread_->limit));
  const Expr lane = loop_var(staging.width);
  const Expr piece = turn * thread_->limit + thread_;
  Exprs variables = variables_;
  variables[along] = piece % runs * staging.width + lane;
  variables[across] = piece / runs;
  const Point source = point(at.choices, variables);

  Exprs slacks{pieces - piece};
  for (const Guard& guard : source.guards) {
    if (!uses_any(guard.slack, pending) && !uses_any(guard.slack, threads_)) slacks.push_back(guard.slack);
  }
  const auto each_element = [=](const Exprs& guards, Block body) {
    return loop(LoopKind::Unrolled, turn, turn->limit,
                guarded_loop(LoopKind::Vector, lane, lane->limit, guards, std::move(body)));
  };
  const int registers = table_.add_local(dtype, turn->limit * staging.width);
  const Expr slot = turn * staging.width + lane;
  const int shared = table_.add_shared(dtype, tiles * rows * pitch);
  const auto place = [=](const Expr& tile, const Point& p) {
    return (tile * rows + p.values[staging.rows.id]) * pitch + p.values[staging.columns.id];
  };

  TileCopy copy;
  copy.fetch = each_element({}, store(registers, slot, int_constant(dtype, 0)));
  append(copy.fetch, each_element(slacks, store(registers, slot, evaluate(staging.operand, source))));
  copy.deposit = [=](const Expr& tile) {
    return each_element({pieces - piece}, store(shared, place(tile, source), load(dtype, registers, {slot})));
  };
  copy.element = [=](const Expr& tile) { return load(dtype, shared, {place(tile, at)}); };
  return copy;
}

Block NestLowering::stage_once(int id, Pending pending, const Point& at) {
  Block block;
  for (const Staging& staging : loops_.stagings) {
    if (staging.at.id != id) continue;
    if (binding(id) != Binding::Task) refuse_schedule("stage", staging.at, "it is neither a task nor a reduce loop");
    TileCopy copy = plan_copy(staging, pending, at, 1);
    append(block, std::move(copy.fetch));
    append(block, copy.deposit(0));
    staged_reads_[evaluate(staging.operand, at)] = copy.element(0);
  }
  if (!block.empty()) append(block, barrier());
  return block;
}

// Two tiles of each operand take turns, so one barrier in each iteration is enough.
Block NestLowering::pipeline(int id, Pending pending, const Point& at, const Descent& descent) {
  const Expr& step = variables_[id];
  const Expr& steps = at.extents[id];
  const auto at_step = [&](const Block& block, const Expr& value) {
    return map_expressions(block, [&](const Expr& e) { return substitute(e, {{step, value}}); });
  };
  // `step + 1` may reach the limit, though not where it is used. A variable of its own keeps that range.
  const Expr ahead = loop_var(step->limit);

  Block first;
  Block fetch;
  Block deposit;
  for (const Staging& staging : loops_.stagings) {
    const TileCopy copy = plan_copy(staging, pending, at, steps.is(1) ? 1 : 2);
    append(fetch, copy.fetch);
    append(first, copy.deposit(0));
    append(deposit, copy.deposit(1 - step % 2));
    staged_reads_[evaluate(staging.operand, at)] = copy.element(step % 2);
  }

  Block body = branch(step + 1 < steps, let(ahead, step + 1, at_step(fetch, ahead)));
  append(body, descend(pending, at, descent, std::nullopt));
  append(body, branch(step + 1 < steps, std::move(deposit)));
  append(body, barrier());

  Block block = at_step(fetch, 0);
  append(block, std::move(first));
  append(block, barrier());
  append(block, loop(LoopKind::Serial, step, steps, std::move(body)));
  return block;
}

Block NestLowering::multiply_matrices(const Partials& partials, const Point& at) const {
  const MatrixTile& tile = *loops_.matrix_tile;
  const auto var = [&](Axis axis) { return variables_[axis.id]; };
  const Expr g = var(tile.g);
  const Expr t = var(tile.t);
  const auto quarter_of = [&](const Staging& factor, Substitution place) {
    place.insert({{var(tile.quarter), t}, {var(tile.within), 0}});
    return substitute(staged_reads_.at(evaluate(factor.operand, at)), place);
  };

  Exprs operands;
  for (const Substitution& place : every_point({var(tile.i), var(tile.j)}))
    operands.push_back(substitute(read(partials), place));
  operands.push_back(quarter_of(loops_.stagings[0], {{var(tile.i), 0}}));
  operands.push_back(quarter_of(loops_.stagings[0], {{var(tile.i), 1}}));
  operands.push_back(quarter_of(loops_.stagings[1], {{t, g / 2}, {var(tile.j), g % 2}}));
  return matrix_step(std::move(operands));
}

}  // namespace kiln::tir
