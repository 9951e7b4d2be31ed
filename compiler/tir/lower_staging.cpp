// Tiles in shared memory. In a reduce loop, the tiles of later steps are on their way during the arithmetic on the
// present ones: in each thread's registers or, where the hardware and the tile allow, as asynchronous copies.
#include <algorithm>

#include "compiler/expr/polynomial.h"
#include "compiler/tir/nest_lowering.h"

namespace kiln::tir {

// A thread's share of a tile: for each `turn`, one piece, which is the `lane`s of a vector.
struct NestLowering::TileCopy {
  Expr operand;  // at the position of the loops
  Expr size;     // of the tile, in elements
  Expr read_at;  // within the tile, at the position of the loops
  Expr turn;
  Expr lane;
  Expr source;
  Expr write_at;
  Expr has_piece;  // a slack, as are the next
  Exprs is_inside;
  int shared = -1;
  int registers = -1;

  DType dtype() const { return operand.dtype(); }
  Expr slot() const { return turn * lane->limit + lane; }
  Expr read(const Expr& tile) const { return load(dtype(), shared, {tile * size + read_at}); }

  void allocate(BufferTable& table, int64_t tiles, bool asynchronous) {
    shared = table.add_shared(dtype(), tiles * size);
    if (!asynchronous) registers = table.add_local(dtype(), turn->limit * lane->limit);
  }

  Block each_element(const Exprs& slacks, Block body) const {
    return loop(LoopKind::Unrolled, turn, turn->limit,
                guarded_loop(LoopKind::Vector, lane, lane->limit, slacks, std::move(body)));
  }

  Block fetch() const {
    Exprs slacks = is_inside;
    slacks.push_back(has_piece);
    Block block = each_element({}, store(registers, slot(), int_constant(dtype(), 0)));
    append(block, each_element(slacks, store(registers, slot(), source)));
    return block;
  }

  Block deposit(const Expr& tile) const {
    return each_element({has_piece}, store(shared, tile * size + write_at, load(dtype(), registers, {slot()})));
  }

  // Whether each piece is 16 aligned bytes at both ends, and lies wholly inside the operand or wholly outside.
  bool can_be_asynchronous() const {
    const auto moves_in_step = [&](const Expr& index, int direction) {
      return stride_of(index, lane) == Expr(direction) && ((index - direction * lane) % lane->limit).is(0);
    };
    const auto is_all_or_nothing = [&](const Expr& slack) { return !uses(slack, lane) || moves_in_step(slack, -1); };
    return (lane->limit * size_of(dtype())).is(16) && source.op() == Op::Load && !source.arg(0)->has_load &&
           moves_in_step(source.arg(0), 1) && moves_in_step(size + write_at, 1) &&
           std::ranges::all_of(is_inside, is_all_or_nothing);
  }

  Block start_copy(const Expr& tile) const {
    Expr inside = boolean(true);
    for (const Expr& slack : is_inside) inside = inside & (slack > 0);
    Block copy = branch(has_piece > 0, async_copy(shared, tile * size + write_at, source, inside));
    return loop(LoopKind::Unrolled, turn, turn->limit, let(lane, 0, std::move(copy)));
  }
};

NestLowering::TileCopy NestLowering::plan_copy(const Staging& staging, Pending pending, const Point& at) const {
  const int along = (staging.copies_down ? staging.rows : staging.columns).id;
  const int across = (staging.copies_down ? staging.columns : staging.rows).id;
  const Expr runs = at.extents[along] / staging.width;
  const Expr pieces = runs * at.extents[across];
  if (!pieces.is_const() || runs * staging.width != at.extents[along]) {
    refuse_schedule("stage", staging.columns, "a tile needs a fixed size that its copy width divides");
  }
  const Expr pitch = at.extents[staging.columns.id] + staging.padding;
  const auto place = [&](const Point& p) {
    const Expr& row = p.values[staging.rows.id];
    const Expr& column = p.values[staging.columns.id];
    const int part = 16 / size_of(staging.operand.dtype());
    return row * pitch + (staging.swizzled ? (column / part ^ row % 8) * part + column % part : column);
  };

  TileCopy copy{.operand = evaluate(staging.operand, at),
                .size = at.extents[staging.rows.id] * pitch,
                .read_at = place(at),
                .turn = loop_var(ceil_div(pieces, thread_->limit)),
                .lane = loop_var(staging.width)};
  const Expr piece = copy.turn * thread_->limit + thread_;
  Exprs variables = variables_;
  variables[along] = piece % runs * staging.width + copy.lane;
  variables[across] = piece / runs;
  const Point source = point(at.choices, variables);

  copy.source = evaluate(staging.operand, source);
  copy.write_at = place(source);
  copy.has_piece = pieces - piece;
  for (const Guard& guard : source.guards) {
    if (!uses_any(guard.slack, pending) && !uses_any(guard.slack, threads_)) copy.is_inside.push_back(guard.slack);
  }
  return copy;
}

Block NestLowering::stage_once(int id, Pending pending, const Point& at) {
  Block block;
  for (const Staging& staging : loops_.stagings) {
    if (staging.at.id != id) continue;
    if (binding(id) != Binding::Task) refuse_schedule("stage", staging.at, "it is neither a task nor a reduce loop");
    TileCopy copy = plan_copy(staging, pending, at);
    copy.allocate(table_, 1, false);
    append(block, copy.fetch());
    append(block, copy.deposit(0));
    staged_reads_[copy.operand] = copy.read(0);
  }
  if (!block.empty()) append(block, barrier());
  return block;
}

// The tiles of each operand take turns, so one barrier in each iteration is enough.
Block NestLowering::pipeline(int id, Pending pending, const Point& at, const Descent& descent) {
  const Expr& step = variables_[id];
  const Expr& steps = at.extents[id];
  std::vector<TileCopy> copies;
  for (const Staging& staging : loops_.stagings) copies.push_back(plan_copy(staging, pending, at));
  const int64_t in_flight = loops_.stagings.front().in_flight;
  const bool asynchronous = in_flight > 0 && std::ranges::all_of(copies, &TileCopy::can_be_asynchronous);
  const int64_t lead = asynchronous ? in_flight : 1;
  const int64_t tiles = std::clamp<int64_t>(steps->range.high, 1, lead + 1);

  Block fetch;
  Block deposit;
  for (TileCopy& copy : copies) {
    copy.allocate(table_, tiles, asynchronous);
    append(fetch, asynchronous ? copy.start_copy(step % tiles) : copy.fetch());
    if (!asynchronous) append(deposit, copy.deposit(step % tiles));
    staged_reads_[copy.operand] = copy.read(step % tiles);
  }
  // A later step may be past the limit, though not where it is used. A variable of its own keeps the range.
  const Expr later = loop_var(step->limit);
  const auto for_step = [&](const Expr& which, const Block& block) {
    const auto rename = [&](const Expr& e) { return substitute(e, {{step, later}}); };
    return branch(which < steps, let(later, which, map_expressions(block, rename)));
  };

  Block block;
  for (int64_t first = 0; first < lead; ++first) {
    if (first > 0) append(block, await_copies(lead));
    append(block, for_step(first, fetch));
  }
  append(block, for_step(0, deposit));

  Block body = asynchronous ? await_copies(lead - 1) : Block{};
  append(body, barrier());
  append(body, for_step(step + lead, fetch));
  append(body, descend(pending, at, descent, std::nullopt));
  append(body, for_step(step + 1, deposit));
  append(block, loop(LoopKind::Serial, step, steps, std::move(body)));
  append(block, barrier());
  return block;
}

Block NestLowering::multiply_matrices(const Partials& partials, const Point& at) const {
  const MatrixTile& tile = *loops_.matrix_tile;
  const Expr g = variables_[tile.g.id];
  const Expr t = variables_[tile.t.id];
  Exprs inner;
  for (const int id : std::span(loops_.order).last(MatrixTile::kInnerLoops)) inner.push_back(variables_[id]);
  const Expr& i = inner[2];
  const Expr& j = inner[3];
  // Where a factor is read with these loops moved, and the tile's other inner loops at 0.
  const auto factor = [&](int which, Substitution place) {
    for (const Expr& var : inner) place.try_emplace(var, 0);
    return substitute(staged_reads_.at(evaluate(loops_.stagings[which].operand, at)), place);
  };

  Exprs operands;
  for (const Substitution& place : every_point(tile.w ? Exprs{inner[1], i, j} : Exprs{i, j})) {
    operands.push_back(substitute(read(partials), place));
  }
  if (tile.w) {
    operands.push_back(factor(0, {{variables_[tile.w->id], 0}, {g, 0}}));
    operands.push_back(factor(1, {{t, 0}}));
    return matrix_step(Stmt::Kind::WideMatrixStep, std::move(operands));
  }
  const Expr& quarter = inner[0];
  operands.push_back(factor(0, {{quarter, t}}));
  operands.push_back(factor(0, {{quarter, t}, {i, 1}}));
  operands.push_back(factor(1, {{quarter, t}, {t, g / 2}, {j, g % 2}}));
  return matrix_step(Stmt::Kind::MatrixStep, std::move(operands));
}

}  // namespace kiln::tir
