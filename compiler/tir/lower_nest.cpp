// A nest with a reduction always takes this form, so the accumulators are initialized exactly once, whatever the
// order of the loops and whether or not the reduce loops run:
//
//   for the loops before the first reduce loop:
//     for the spatial loops after it:  accumulator = identity
//     for all the loops from it on:    accumulator joins term
//     for the spatial loops after it:  output = value
#include "compiler/tir/lower_nest.h"

#include <algorithm>
#include <bit>

#include "compiler/expr/polynomial.h"
#include "compiler/expr/traverse.h"
#include "compiler/schedule/boxes.h"

namespace kiln::tir {
namespace {

// The loops that are not open yet, outermost first.
using Pending = std::span<const int>;

// Stands for a loop where nothing can be attached.
constexpr int kNowhere = -2;

// What the axes are at some place in the code, given the tiles that the place serves.
struct Point {
  TileChoices choices;
  Exprs extents;
  Substitution axes;  // each of the nest's variables, in terms of the loops
  std::vector<Guard> guards;
};

// A run of loops to emit: all but the last `keep` of the pending ones, and `inside` within them.
struct Descent {
  size_t keep;
  bool reduces;  // so the guards of reduce axes apply
  std::function<Block(const Point&)> inside;
};

class NestLowering {
 public:
  NestLowering(const Schedule& schedule, int index, const std::vector<Window>& windows, Expr task, BufferTable& table)
      : schedule_(schedule),
        index_(index),
        nest_(schedule.nest(index)),
        loops_(schedule.loops(index)),
        windows_(windows),
        task_(std::move(task)),
        table_(table),
        variables_(loops_.axes.size()) {
    const Exprs extents = derive_extents(loops_, windows_, {});
    for (const int id : loops_.order) variables_[id] = loop_var(limit_of(id, extents[id]));
  }

  Block lower() {
    const Pending all = loops_.order;
    const Pending inner(std::ranges::find_if(all, [&](int id) { return loops_.axes[id].is_reduce; }), all.end());
    const auto inside = [&](const Point& at) { return nest_.reduction ? reduce(inner, at) : write(at, {}); };
    return enter(all, point({}), {.keep = inner.size(), .reduces = false, .inside = inside});
  }

 private:
  Binding binding(int id) const { return loops_.axes[id].binding; }
  bool is_flattened(int id) const { return binding(id) == Binding::Unrolled || binding(id) == Binding::Vector; }

  Expr limit_of(int id, const Expr& extent) const {
    if (!is_flattened(id)) return largest_value(extent);
    constexpr int64_t kMostCopies = 256;
    const int64_t most = std::max<int64_t>(extent->range.high, 1);
    if (most > kMostCopies)
      refuse_schedule("bind", {index_, id}, "a vector or unrolled loop needs a small fixed extent");
    return binding(id) == Binding::Vector ? static_cast<int64_t>(std::bit_ceil<uint64_t>(most)) : most;
  }

  Point point(TileChoices choices) const {
    Point at{.choices = std::move(choices)};
    at.extents = derive_extents(loops_, windows_, at.choices);
    auto [values, guards] = derive_indices(loops_, at.extents, variables_, at.choices);
    const Exprs axes = nest_.all_axes();
    for (size_t a = 0; a < axes.size(); ++a) at.axes[axes[a]] = windows_[a].start + values[a];
    at.guards = std::move(guards);
    for (size_t a = nest_.axes.size(); a < axes.size(); ++a) {
      const Expr& extent = nest_.reduction->extents[a - nest_.axes.size()];
      if (extent != axes[a]->limit) at.guards.push_back({evaluate(extent, at) - values[a], true});
    }
    return at;
  }

  Expr evaluate(const Expr& e, const Point& at) const { return table_.flatten(substitute(e, at.axes)); }

  // ---- Loops and their guards ----

  // Tests the guards that no pending loop will, and goes on.
  Block enter(Pending pending, const Point& at, const Descent& descent) {
    Expr condition = boolean(true);
    for (const auto& [slack, is_reduce] : at.guards) {
      const bool is_settled = std::ranges::none_of(pending, [&](int id) { return uses(slack, variables_[id]); });
      if (is_settled && is_reduce == descent.reduces) condition = condition & (slack > 0);
    }
    return branch(condition, descend(pending, at, descent, descent.reduces ? kNowhere : Axis::top_of(index_).id));
  }

  // The code within the loop `opened`.
  Block descend(Pending pending, const Point& at, const Descent& descent, int opened) {
    if (const std::optional<int> t = split_to_specialize(pending, at, descent)) {
      const auto version = [&](bool full) {
        TileChoices choices = at.choices;
        choices[*t] = full;
        return descend(pending, point(std::move(choices)), descent, opened);
      };
      const Loops::Transform& split = loops_.transforms[*t];
      const Expr outer = derive_indices(loops_, at.extents, variables_, at.choices).values[split.outer];
      Block full = version(true);
      return branch(outer < at.extents[split.whole] / split.factor, std::move(full), version(false));
    }
    Block block = attachments(opened, pending, at);
    append(block, pending.size() == descent.keep ? descent.inside(at) : open(pending, at, descent));
    return block;
  }

  // An uneven split whose tile is known by now and is worth two versions of the code: one for full tiles, with no
  // guard, and one for the last tile, which is simply smaller.
  std::optional<int> split_to_specialize(Pending pending, const Point& at, const Descent& descent) const {
    const auto is_pending = [&](int id) { return std::ranges::count(pending, id) > 0; };
    const auto is_inner = [&](int id) { return is_pending(id) && binding(id) != Binding::Task; };
    const auto flattened = [&](int id) { return is_flattened(id); };
    for (int t = 0; t < loops_.transforms.size(); ++t) {
      const Loops::Transform& split = loops_.transforms[t];
      if (!split.is_split || at.choices.contains(t) || is_exact(split, at.extents)) continue;
      if (loops_.axes[split.whole].is_reduce && !descent.reduces) continue;
      const std::vector<int> outer = loops_under(loops_, split.outer);
      const std::vector<int> inner = loops_under(loops_, split.inner);
      if (std::ranges::any_of(outer, is_pending) || !std::ranges::all_of(inner, is_inner)) continue;
      const bool cuts_boxes = std::ranges::any_of(outer, [&](int id) { return !producers_at(id).empty(); });
      if ((cuts_boxes || std::ranges::any_of(inner, flattened)) && std::ranges::none_of(outer, flattened)) return t;
    }
    return std::nullopt;
  }

  // The most slack that the pending loops can leave, if that is what they leave at 0.
  std::optional<Expr> best_slack(Expr slack, Pending pending) const {
    for (const int id : pending) {
      if (!uses(slack, variables_[id])) continue;
      const std::optional<Expr> stride = stride_of(slack, variables_[id]);
      if (!stride || (*stride)->range.high > 0) return std::nullopt;
      slack = substitute(slack, {{variables_[id], 0}});
    }
    return slack;
  }

  // Opens the first pending loop. A guard shortens the loop where it can, and is otherwise tested inside it.
  Block open(Pending pending, const Point& at, const Descent& descent) {
    const int id = pending.front();
    const Expr& var = variables_[id];
    const Pending rest = pending.subspan(1);
    Expr extent = at.extents[id];
    Expr condition = boolean(true);
    for (const Guard& guard : at.guards) {
      if ((guard.is_reduce && !descent.reduces) || !uses(guard.slack, var)) continue;
      const std::optional<Expr> slack = best_slack(guard.slack, rest);
      if (!slack) continue;
      const std::optional<Expr> stride = binding(id) == Binding::Task ? std::nullopt : stride_of(*slack, var);
      if (stride && stride->is_const() && (*stride)->integer < 0) {
        extent = min(extent, ceil_div(*slack - *stride * var, -*stride));
      } else {
        condition = condition & (*slack > 0);
      }
    }
    Block body = branch(condition, descend(rest, at, descent, id));
    return binding(id) == Binding::Task ? take_from_task(id, at, std::move(body)) : repeat(id, extent, std::move(body));
  }

  Block repeat(int id, const Expr& extent, Block body) const {
    const LoopKind kind = binding(id) == Binding::Vector     ? LoopKind::Vector
                          : binding(id) == Binding::Unrolled ? LoopKind::Unrolled
                                                             : LoopKind::Serial;
    return loop(kind, variables_[id], extent, std::move(body));
  }

  // Task loops are the digits of the task's number.
  Block take_from_task(int id, const Point& at, Block body) const {
    const auto is_task = [&](int other) { return binding(other) == Binding::Task; };
    const auto self = std::ranges::find(loops_.order, id);
    if (!task_.defined() || !std::all_of(loops_.order.begin(), self, is_task)) {
      refuse_schedule("bind", {index_, id}, "tasks are the outermost loops of a nest at the root");
    }
    Expr weight = 1;
    for (auto later = self + 1; later != loops_.order.end() && is_task(*later); ++later)
      weight = weight * at.extents[*later];
    return let(variables_[id], task_ / weight % at.extents[id], std::move(body));
  }

  // ---- What the schedule placed at a loop ----

  std::vector<int> producers_at(int id) const {
    std::vector<int> producers;
    for (int n = 0; n < index_; ++n) {
      if (schedule_.loops(n).computed_at == Axis{index_, id}) producers.push_back(n);
    }
    return producers;
  }

  Block attachments(int id, Pending pending, const Point& at) {
    Block block;
    Substitution at_start;
    for (const int inner : pending) at_start[variables_[inner]] = 0;
    for (const Loops::Prefetch& request : loops_.prefetches) {
      if (request.at != id) continue;
      append(block, prefetch(table_.buffer_of(request.buffer), substitute(evaluate(request.address, at), at_start)));
    }

    const std::vector<int> producers = producers_at(id);
    if (producers.empty()) return block;
    for (const auto& [producer, box] : infer_boxes(schedule_.group(), index_, moves(pending, at), producers)) {
      table_.place_box(schedule_.nest(producer).output, box.dimensions);
      append(block, lower_nest(schedule_, producer, box.axes, {}, table_));
    }
    return block;
  }

  // The interval over which the pending loops move each spatial axis.
  std::vector<Interval> moves(Pending pending, const Point& at) const {
    const Motion motion = [&](const Expr& var) -> std::optional<Interval> {
      const auto id = std::ranges::find(pending, var, [&](int other) { return variables_[other]; });
      return id == pending.end() ? std::nullopt : std::optional(Interval{0, at.extents[*id] - 1});
    };
    std::vector<Interval> intervals;
    for (size_t a = 0; a < nest_.axes.size(); ++a) {
      const Interval window{windows_[a].start, windows_[a].start + windows_[a].extent - 1};
      Interval interval = interval_of(at.axes.at(nest_.axes[a]), motion).value_or(window);
      const bool may_overrun = std::ranges::any_of(at.guards, [&](const Guard& guard) {
        return !guard.is_reduce && std::ranges::any_of(loops_under(loops_, static_cast<int>(a)), [&](int id) {
          return motion(variables_[id]) && uses(guard.slack, variables_[id]);
        });
      });
      if (may_overrun) interval.high = min(interval.high, window.high);
      intervals.push_back(interval);
    }
    return intervals;
  }

  // ---- Statements ----

  Block write(const Point& at, const Expr& total) {
    Expr value = evaluate(nest_.value, at);
    if (total.defined()) value = substitute(value, {{nest_.total(), total}});
    const Expr target = evaluate(nest_.target(), at);
    return store(static_cast<int>(target->id), target.arg(0), value);
  }

  Block reduce(Pending inner, const Point& at) {
    const Combiner combiner = nest_.reduction->combiner;
    const DType dtype = nest_.term.dtype();

    // There is an accumulator for each iteration of the inner spatial loops, and for each lane.
    std::vector<int> spatial;
    std::vector<int> kept;
    Expr slot = 0;
    Expr slots = 1;
    for (const int id : inner) {
      if (!loops_.axes[id].is_reduce) spatial.push_back(id);
      if (loops_.axes[id].is_reduce && binding(id) != Binding::Vector) continue;
      kept.push_back(id);
      slot = slot * variables_[id]->limit + variables_[id];
      slots = slots * variables_[id]->limit;
    }
    const int accumulators = table_.add_local(dtype, slots);
    const Expr accumulator = load(dtype, accumulators, {slot});

    Block block = store(accumulators, slot, identity(combiner, dtype));
    for (auto id = kept.rbegin(); id != kept.rend(); ++id) {
      block = repeat(*id, binding(*id) == Binding::Vector ? variables_[*id]->limit : at.extents[*id], std::move(block));
    }

    const auto update = [&](const Point& p) { return store(accumulators, slot, evaluate(nest_.term, p), combiner); };
    append(block, enter(inner, at, {.keep = 0, .reduces = true, .inside = update}));

    const auto finish = [&](const Point& p) {
      if (kept.size() == spatial.size()) return write(p, accumulator);
      const int total = table_.add_local(dtype, 1);
      Block join = store(total, 0, identity(combiner, dtype));
      append(join, repeat(kept.back(), variables_[kept.back()]->limit, store(total, 0, accumulator, combiner)));
      append(join, write(p, load(dtype, total, {0})));
      return join;
    };
    append(block, descend(spatial, at, {.keep = 0, .reduces = false, .inside = finish}, kNowhere));
    return block;
  }

  const Schedule& schedule_;
  int index_;
  const Nest& nest_;
  const Loops& loops_;
  const std::vector<Window>& windows_;
  Expr task_;
  BufferTable& table_;
  Exprs variables_;  // of each axis that is a loop
};

}  // namespace

Expr count_iterations(const Loops& loops, const std::vector<Window>& windows, Binding binding) {
  const Exprs extents = derive_extents(loops, windows, {});
  Expr count = 1;
  for (const int id : loops.order) count = count * (loops.axes[id].binding == binding ? extents[id] : Expr(1));
  return count;
}

Block lower_nest(const Schedule& schedule, int nest, const std::vector<Window>& windows, const Expr& task,
                 BufferTable& table) {
  return NestLowering(schedule, nest, windows, task, table).lower();
}

}  // namespace kiln::tir
