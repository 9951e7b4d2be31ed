// No legal schedule changes a result. The terms are integers, so that any order of a reduction gives the same bits.
#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

#include "compiler/expr/traverse.h"
#include "compiler/schedule/boxes.h"
#include "targets/cpu/backend.h"
#include "tests/compiler/groups.h"
#include "tests/compiler/property.h"

namespace kiln::test {
namespace {

class RandomStages {
 public:
  RandomStages(bool is_chain, bool has_symbols) : has_symbols_(has_symbols) {
    Shape shape(draw(0, 3));
    std::ranges::generate(shape, [&] { return size(is_chain ? 7 : 13); });
    add_nest(shape, is_chain ? draw(1, 2) : 0);
  }

  const Group& group() const { return builder_.group(); }

 private:
  Expr size(int64_t most) const {
    const int64_t value = chance(4) ? 0 : std::min<int64_t>(one_of({1, 2, 3, 4, 5, 7, 8, 12, 13}), most);
    return has_symbols_ && chance(30) ? symbol({0, one_of<int64_t>({16, 1 << 20})}, value) : Expr(value);
  }

  static Expr index(const Exprs& axes) {
    if (axes.empty()) return draw(0, 1);
    Expr a = one_of(axes);
    switch (draw(0, 8)) {
      case 0: return a * draw(1, 2) + one_of(axes) + draw(0, 1);
      case 1: return a->limit - 1 - a;
      case 2: return a / draw(2, 3);
      case 3: return (a + one_of(axes)) % draw(2, 4);
      case 4: return min(max(a - 1, 0), 2);
      default: return a;
    }
  }

  // Of an input, or of a producer that has `depth - 1` more behind it.
  Expr operand(const Exprs& axes, int64_t depth) {
    Indices at(draw(1, 2));
    std::ranges::generate(at, [&] { return index(axes); });
    if (depth == 0) return builder_.input(dtype_, at);
    const int producer = add_nest(shape_for(at), depth - 1);
    const Expr element = load(dtype_, producer, at);
    at.back() = max(at.back() - 1, 0);
    return chance(30) ? element + load(dtype_, producer, at) : element;
  }

  int add_nest(const Shape& shape, int64_t depth) {
    Nest nest;
    for (const Expr& extent : shape) nest.axes.push_back(loop_var(extent));
    if (chance(70)) {
      nest.reduction = Reduction{one_of({Combiner::Sum, Combiner::Sum, Combiner::Min, Combiner::Max})};
      if (!is_float(dtype_) && chance(15)) nest.reduction->combiner = Combiner::Product;
      for (int64_t count = draw(1, 2); count > 0; --count) {
        const Expr limit = size(depth > 0 ? 4 : 8);
        nest.reduction->axes.push_back(loop_var(limit));
        nest.reduction->extents.push_back(chance(25) ? min(index(nest.axes), limit) : limit);
      }
      nest.term = operand(nest.all_axes(), depth);
      if (chance(50)) nest.term = nest.term * operand(nest.all_axes(), 0);
    }
    nest.value = nest.reduction ? nest.total() : operand(nest.axes, depth);
    if (chance(50)) nest.value = nest.value - operand(nest.axes, depth > 0 && chance(30) ? 1 : 0);

    std::vector<int> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    return builder_.add(nest, shuffled(order));
  }

  bool has_symbols_;
  DType dtype_ = one_of({DType::Int32, DType::Float32, DType::Int8, DType::Int64});
  GroupBuilder builder_;
};

// Schedules one nest. The order of the calls is that of the members.
struct RandomLoops {
  Schedule& s;
  int nest;

  const Loops::AxisInfo& info(Axis axis) const { return s.loops(nest).axes[axis.id]; }

  Axes loops(const std::function<bool(Axis)>& wanted = [](Axis) { return true; }) const {
    Axes found;
    for (const int id : s.loops(nest).order) {
      if (wanted({nest, id})) found.push_back({nest, id});
    }
    return found;
  }

  void transform(bool only_reduce_axes) const {
    for (int64_t count = draw(0, 4); count > 0; --count) {
      const Axes free = shuffled(loops([&](Axis axis) { return !only_reduce_axes || info(axis).is_reduce; }));
      if (free.size() > 1 && info(free[0]).is_reduce == info(free[1]).is_reduce && chance(60)) {
        s.merge(free[0], free[1]);
      } else if (!free.empty()) {
        chance(25) ? s.split_evenly(free[0], draw(1, 5)) : s.split(free[0], draw(1, 5));
      }
    }
  }

  void factor() const {
    transform(true);
    const Axes reduce = shuffled(loops([&](Axis axis) { return info(axis).is_reduce; }));
    const Exprs& spatial = s.nest(nest).axes;
    if (reduce.empty()) return;
    s.rfactor({reduce.begin(), reduce.begin() + draw(1, std::ssize(reduce))},
              !spatial.empty() && chance(50) ? one_of(spatial) : Expr());
  }

  // Splits a loop that is still serial, and binds the inner part, whose extent is then fixed.
  std::optional<Axis> carve(int64_t factor, Binding binding) const {
    const Axes serial = loops([&](Axis axis) { return info(axis).binding == Binding::Serial; });
    if (serial.empty()) return std::nullopt;
    const Axis inner = s.split(one_of(serial), factor).second;
    s.bind(inner, binding);
    return inner;
  }

  // They must fit in registers, so the spatial loops that would add too many move outward.
  void keep_accumulators_few(Axes& order) const {
    const Exprs extents = derive_extents(s.loops(nest), whole_windows(s.nest(nest)), {});
    int64_t room = 8;
    std::ranges::stable_partition(order, [&](Axis axis) {
      if (info(axis).is_reduce || info(axis).binding == Binding::Thread) return false;
      const int64_t extent = std::max<int64_t>(extents[axis.id].as_int().value_or(INT64_MAX), 1);
      if (extent > room) return true;
      room /= extent;
      return false;
    });
  }

  void arrange(const Integers& threads) const {
    transform(false);
    for (const int64_t count : threads) carve(count, Binding::Thread);
    if (chance(40)) carve(draw(2, 3), Binding::Unrolled);
    const std::optional<Axis> lanes = chance(60) ? carve(one_of({2, 3, 4, 8, 16}), Binding::Vector) : std::nullopt;
    Axes order = shuffled(loops([&](Axis axis) { return axis != lanes; }));
    if (s.loops(nest).is_for_gpu()) keep_accumulators_few(order);
    if (lanes) order.push_back(*lanes);
    s.reorder(order);
  }

  void bind_tasks() const {
    for (const Axis axis : loops()) {
      if (info(axis).is_reduce || info(axis).binding != Binding::Serial || chance(30)) return;
      s.bind(axis, Binding::Task);
    }
  }

  Axis place_for_producers() const {
    Axis place = Axis::top_of(nest);
    for (const Axis axis : loops()) {
      const Binding binding = info(axis).binding;
      if (info(axis).is_reduce || binding == Binding::Thread || binding == Binding::Vector || chance(20)) break;
      place = axis;
    }
    return place;
  }
};

int reader_of(const Group& group, int producer) {
  const auto reads = [&](const Nest& nest) {
    return std::ranges::any_of(nest.loads(), [&](const Expr& e) { return e->id == group.nests[producer].output; });
  };
  return static_cast<int>(std::ranges::find_if(group.nests, reads) - group.nests.begin());
}

Schedule random_schedule(const Group& group, int subgroup_size) {
  Schedule s(group, subgroup_size);
  const int last = static_cast<int>(group.nests.size()) - 1;
  Integers threads(subgroup_size > 0 ? draw(1, 2) : 0);
  std::ranges::generate(threads, [] { return one_of({1, 2, 3, 4, 8}); });
  if (!group.is_chain && chance(30)) RandomLoops{s, last}.factor();
  for (int n = 0; n <= last; ++n) {
    const int64_t count = chance(20) ? draw(0, std::ssize(threads)) : std::ssize(threads);
    RandomLoops{s, n}.arrange({threads.begin(), threads.begin() + count});
  }
  RandomLoops{s, last}.bind_tasks();
  for (int n = last - 1; n >= 0; --n) {
    const int reader = reader_of(group, n);
    const std::optional<Axis> beside = s.loops(reader).computed_at;
    s.compute_at(n, beside && chance(50) ? *beside : RandomLoops{s, reader}.place_for_producers());
  }
  return s;
}

void check_schedule(bool is_chain, int subgroup_size, const Backend* cpu = nullptr) {
  // Shared memory has a fixed size.
  const Group group = RandomStages(is_chain, !is_chain || subgroup_size == 0).group();
  const Schedule schedule = random_schedule(group, subgroup_size);
  note(to_string(schedule));
  const int output = group.nests.back().output;
  const Contents inputs = make_inputs(group);
  const Array expected = run_unscheduled(group, inputs).at(output);
  require_none(difference(run(schedule, inputs).at(output), expected));
  if (cpu) require_none(difference(run(schedule, inputs, cpu).at(output), expected));
}

TEST_SUITE("schedules") {
  TEST_CASE("property: a CPU schedule of one stage changes no result") {
    check_property(1000, [] { check_schedule(false, 0); });
  }

  TEST_CASE("property: a CPU schedule of a chain changes no result") {
    check_property(400, [] { check_schedule(true, 0); });
  }

  TEST_CASE("property: a compiled kernel equals its unscheduled stages in the interpreter") {
    const std::shared_ptr<Backend> cpu = make_cpu_backend(find_processor(""));
    check_property(150, [&] { check_schedule(chance(30), 0, cpu.get()); });
  }

  TEST_CASE("property: a GPU schedule of one stage changes no result and has no race") {
    check_property(1000, [] { check_schedule(false, one_of({1, 4, 32})); });
  }

  TEST_CASE("property: a GPU schedule of a chain changes no result and has no race") {
    check_property(400, [] { check_schedule(true, one_of({1, 4, 32})); });
  }
}

}  // namespace
}  // namespace kiln::test
