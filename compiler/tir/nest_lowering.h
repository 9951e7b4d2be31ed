#pragma once

#include <functional>

#include "compiler/expr/bounds.h"
#include "compiler/expr/traverse.h"
#include "compiler/tir/buffer_table.h"

namespace kiln::tir {

// Emits the loops of one nest over some windows, with the producers that are computed in them.
class NestLowering {
 public:
  // `task` numbers the nest's own tasks from 0; it is undefined for a producer.
  NestLowering(const Schedule& schedule, int index, std::vector<Window> windows, Expr task, Expr thread,
               BufferTable& table);

  Block lower();

 private:
  // The loops that are not open yet, outermost first.
  using Pending = std::span<const int>;

  // What the axes are at some place in the code, given the tiles that the place serves.
  struct Point {
    TileChoices choices;
    Exprs extents;
    Exprs values;
    Substitution axes;  // each of the nest's variables, in terms of the loops
    std::vector<Guard> guards;
  };

  // The parts of a nest, which differ in the guards that they heed.
  enum class Phase : uint8_t { Outer, Update, StagedUpdate, Finish };

  // A run of loops to emit: all but the last `keep` of the pending ones, and `inside` within them.
  struct Descent {
    Phase phase;
    size_t keep;
    std::function<Block(const Point&)> inside;
  };

  // The private partial results of a reduction: one for each iteration of `loops`.
  struct Partials {
    int buffer;
    std::vector<int> loops;
    Expr slot;
    Expr count;
  };

  Binding binding(int id) const { return loops_.axes[id].binding; }
  bool is_reduce(int id) const { return loops_.axes[id].is_reduce; }
  bool is_flattened(int id) const { return binding(id) == Binding::Unrolled || binding(id) == Binding::Vector; }
  Expr evaluate(const Expr& e, const Point& at) const { return table_.flatten(substitute(e, at.axes)); }
  // Another nest of the kernel may have more threads. Where those must reach barriers, they repeat the work of this
  // nest's own threads, but write no output.
  Expr is_own_thread() const { return thread_ < schedule_.threads(index_); }

  // In lower_loops.cpp.
  bool has_barriers() const;
  bool repeats(Pending pending, const Point& at) const;
  Expr limit_of(int id, const Expr& extent) const;
  Point point(TileChoices choices, Exprs variables) const;
  bool uses_any(const Expr& e, Pending loops) const;
  bool is_deferred(const Guard& guard) const;
  bool heeds(Phase phase, const Guard& guard) const;
  Block enter(Pending pending, const Point& at, const Descent& descent);
  Block descend(Pending pending, const Point& at, const Descent& descent, std::optional<int> opened);
  std::optional<int> split_to_specialize(Pending pending, const Point& at, Phase phase) const;
  Block open(Pending pending, const Point& at, const Descent& descent);
  Expr extent_of(int id, const Point& at) const;
  Block repeat(int id, const Expr& extent, Block body) const;
  Expr weight_of(int id, const Point& at) const;
  Block write(const Point& at, const Expr& total);

  // In lower_reduction.cpp.
  Block reduce(Pending inner, const Point& at);
  Block accumulate(const Partials& partials, Pending pending, const Point& at);
  Block accumulate_by_subtotals(const Partials& partials, Pending pending, const Point& at);
  Partials make_partials(std::vector<int> loops);
  Block for_each(const Partials& partials, const Point& at, Block body) const;
  Expr read(const Partials& partials) const { return load(nest_.term.dtype(), partials.buffer, {partials.slot}); }
  Block join_threads(int id, const Partials& totals, const Point& at);

  // In lower_placement.cpp.
  std::vector<int> producers_at(int id) const;
  Block attachments(int id, Pending pending, const Point& at);
  std::vector<Interval> moves(Pending pending, const Point& at) const;

  // In lower_staging.cpp.
  struct TileCopy;
  TileCopy plan_copy(const Staging& staging, Pending pending, const Point& at) const;
  Block stage_once(int id, Pending pending, const Point& at);
  Block pipeline(int id, Pending pending, const Point& at, const Descent& descent);
  Block multiply_matrices(const Partials& partials, const Point& at) const;

  const Schedule& schedule_;
  int index_;
  const Nest& nest_;
  const Loops& loops_;
  std::vector<Window> windows_;
  Expr task_;
  Expr thread_;
  BufferTable& table_;
  Exprs variables_;            // of each axis that is a loop
  std::vector<int> threads_;   // the loops bound to threads
  bool synchronizes_ = false;  // its reduction has a step that every thread must reach
  Substitution staged_reads_;  // from an evaluated operand to its element of a tile
};

// A loop from 0 to `extent` that also stops where any slack reaches 0. A slack shortens the loop where it can, and
// is otherwise tested inside it.
Block guarded_loop(LoopKind kind, const Expr& var, Expr extent, const Exprs& slacks, Block body);

}  // namespace kiln::tir
