// A reduction always takes this form, so its accumulators are initialized exactly once, whatever the order of the
// loops and whether or not the reduce loops run:
//
//   for the loops before the first reduce loop:
//     for the spatial loops after it:  accumulator = identity
//     for all the loops from it on:    accumulator joins term
//     join the lanes, then the threads
//     for the spatial loops after it:  output = value
#include <algorithm>
#include <bit>

#include "compiler/tir/invariants.h"
#include "compiler/tir/nest_lowering.h"

namespace kiln::tir {

NestLowering::Partials NestLowering::make_partials(std::vector<int> loops) {
  Partials partials{.loops = std::move(loops), .slot = 0, .count = 1};
  for (const int id : partials.loops) {
    partials.slot = partials.slot * variables_[id]->limit + variables_[id];
    partials.count = partials.count * variables_[id]->limit;
  }
  // Lanes past the edge of the output may hold anything. Not so those that one step of a reduction leaves out.
  const bool has_spare_lanes =
      !partials.loops.empty() && !is_reduce(partials.loops.back()) && nest_.has_box_reduction();
  partials.buffer = table_.add_local(nest_.term.dtype(), partials.count, has_spare_lanes);
  if (loops_.is_for_gpu() && table_.buffers()[partials.buffer].scope != Scope::Private)
    refuse_schedule("reorder", {index_, partials.loops.front()},
                    "the spatial loops within a reduce loop need more registers than a thread has");
  return partials;
}

// Covers even the lanes that a mask leaves out elsewhere and, as threads exchange them all, every slot on a GPU.
Block NestLowering::for_each(const Partials& partials, const Point& at, Block body) const {
  for (auto id = partials.loops.rbegin(); id != partials.loops.rend(); ++id) {
    const bool is_whole = binding(*id) == Binding::Vector || loops_.is_for_gpu();
    body = repeat(*id, is_whole ? variables_[*id]->limit : at.extents[*id], std::move(body));
  }
  return body;
}

Block NestLowering::accumulate(const Partials& partials, Pending pending, const Point& at) {
  const auto update = [&](const Point& p) {
    if (loops_.matrix_tile) return multiply_matrices(partials, p);
    return store(partials.buffer, partials.slot, substitute(evaluate(nest_.term, p), staged_reads_),
                 nest_.reduction->combiner);
  };
  const bool is_staged = !loops_.stagings.empty() && is_reduce(loops_.stagings.front().at.id);
  return enter(
      pending, at,
      {is_staged ? Phase::StagedUpdate : Phase::Update, loops_.matrix_tile ? MatrixTile::kInnerLoops : 0, update});
}

Block NestLowering::accumulate_by_subtotals(const Partials& partials, Pending pending, const Point& at) {
  const Combiner combiner = nest_.reduction->combiner;
  const Pending within(std::ranges::find(pending, *loops_.subtotal_at) + 1, pending.end());
  const auto add_subtotal = [&](const Point& p) {
    const Partials part = make_partials(partials.loops);
    Block block = for_each(part, p, store(part.buffer, part.slot, identity(combiner, nest_.term.dtype())));
    append(block, accumulate(part, within, p));
    append(block, for_each(part, p, store(partials.buffer, partials.slot, read(part), combiner)));
    return block;
  };
  return enter(pending, at, {Phase::Update, within.size(), add_subtotal});
}

Block NestLowering::reduce(Pending inner, const Point& at) {
  const Combiner combiner = nest_.reduction->combiner;
  const Expr start = identity(combiner, nest_.term.dtype());
  const auto those = [&](const auto& wanted) {
    std::vector<int> found;
    std::ranges::copy_if(inner, std::back_inserter(found), wanted);
    return found;
  };
  const auto is_own = [&](int id) { return !is_reduce(id) && binding(id) != Binding::Thread; };

  const Partials accumulators =
      make_partials(those([&](int id) { return is_own(id) || binding(id) == Binding::Vector; }));
  Block block = for_each(accumulators, at, store(accumulators.buffer, accumulators.slot, start));

  append(block, unswitch_tail(loops_.subtotal_at ? accumulate_by_subtotals(accumulators, inner, at)
                                                 : accumulate(accumulators, inner, at)));

  Partials totals = accumulators;
  if (!accumulators.loops.empty() && is_reduce(accumulators.loops.back())) {
    totals = make_partials(those(is_own));
    append(block, for_each(totals, at, store(totals.buffer, totals.slot, start)));
    append(block, for_each(accumulators, at, store(totals.buffer, totals.slot, read(accumulators), combiner)));
  }
  Expr has_total = boolean(true);
  for (const int id : threads_) {
    if (!is_reduce(id)) continue;
    append(block, join_threads(id, totals, at));
    has_total = has_total & eq(variables_[id], 0);
  }

  const auto finish = [&](const Point& p) { return write(p, read(totals)); };
  append(block,
         branch(has_total, enter(those([&](int id) { return !is_reduce(id); }), at, {Phase::Finish, 0, finish})));
  return block;
}

// Leaves the whole result with the threads at 0 of the loop: by exchanges within a subgroup, then by shared memory.
Block NestLowering::join_threads(int id, const Partials& totals, const Point& at) {
  const Combiner combiner = nest_.reduction->combiner;
  int64_t distance = hint(weight_of(id, at));
  int64_t parts = hint(at.extents[id]);
  Block block;
  for (; std::has_single_bit<uint64_t>(distance) && distance < loops_.subgroup_size && parts % 2 == 0;
       distance *= 2, parts /= 2) {
    for (int64_t slot = 0; slot < hint(totals.count); ++slot)
      append(block, exchange(totals.buffer, slot, combiner, distance));
  }
  if (parts == 1) return block;

  const int shared = table_.add_shared(nest_.term.dtype(), totals.count * thread_->limit);
  const Expr own = totals.slot * thread_->limit + thread_;
  const Expr part = loop_var(parts - 1);
  const Expr others = load(nest_.term.dtype(), shared, {own + (part + 1) * distance});
  Block gather = for_each(totals, at, store(totals.buffer, totals.slot, others, combiner));
  append(block, for_each(totals, at, store(shared, own, read(totals))));
  append(block, barrier());
  append(block, branch(eq(variables_[id], 0),
                       loop(parts <= 8 ? LoopKind::Unrolled : LoopKind::Serial, part, parts - 1, std::move(gather))));

  // If a loop comes round to write the buffer again, it must have been read by then.
  const auto first_reduce = std::ranges::find_if(loops_.order, [&](int other) { return is_reduce(other); });
  if (repeats({first_reduce, loops_.order.end()}, at)) append(block, barrier());
  return block;
}

}  // namespace kiln::tir
