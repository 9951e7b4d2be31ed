// TopK. Elements become unsigned keys, larger for better ones, in a matrix with a row for each slice along the axis.
#include "compiler/ops/algebra.h"
#include "compiler/ops/op.h"
#include "compiler/ops/search.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

// Up to this many keys, comparing all pairs is quicker than anything cleverer.
constexpr int64_t kFew = 128;

Expr int32(const Expr& x) { return cast(DType::Int32, x); }

// NaN is above every number, and the two zeros are equal.
Expr key_of(const Expr& element, bool largest) {
  const bool is_wide = size_of(element.dtype()) == 8;
  const DType dtype = is_wide ? DType::UInt64 : DType::UInt32;
  const Expr sign = int_constant(dtype, is_wide ? INT64_MIN : INT32_MIN);
  Expr key;
  if (is_float(element.dtype())) {
    const Expr x = widen(element);
    const Expr bits = bitcast(dtype, x);
    key = select(ne(x, x), highest(dtype), select(x < 0, bits ^ highest(dtype), bits | sign));
  } else {
    key = is_unsigned(element.dtype()) ? cast(dtype, element) : cast(dtype, element) ^ sign;
  }
  return largest ? key : key ^ highest(dtype);
}

Tensor gather_in_rows(const Tensor& matrix, const Tensor& positions) {
  return matrix.stages().compute(positions.shape(),
                                 [&](const Indices& at) { return element_near(matrix, at[0], positions(at)); });
}

// Each key's place is the number of those that go before it.
Tensor order_by_counting(const Tensor& keys, const Expr& count) {
  Stages& stages = keys.stages();
  const Shape all{keys.dim(1)};
  const Tensor places = stages.reduce(keys.shape(), all, Combiner::Sum, [&](const Indices& at, const Indices& over) {
    const Expr other = keys({at[0], over[0]});
    return int32((other > keys(at)) | (eq(other, keys(at)) & (over[0] < at[1])));
  });
  return stages.reduce({keys.dim(0), count}, all, Combiner::Sum, [&](const Indices& at, const Indices& over) {
    return select(eq(places({at[0], over[0]}), int32(at[1])), int32(over[0]), 0);
  });
}

// Where each key comes from when neighbouring sorted runs of `width` are merged. Each finds that on its own, by
// searching for how many of the keys before it the left run gives.
Tensor merge_sources(const Tensor& keys, const Expr& width, int depth) {
  return keys.stages().compute(keys.shape(), [&](const Indices& at) {
    const auto key = [&](const Expr& position) { return element_near(keys, at[0], position); };
    const Expr place = int32(at[1]) & (width * 2 - 1);
    const Expr left = int32(at[1]) - place;
    const Expr right = min(left + width, int32(keys.dim(1)));
    const Expr end = min(right + width, int32(keys.dim(1)));
    // With the left run taken up to `a`, the right one is taken up to here.
    const auto partner = [&](const Expr& a) { return right + place - (a - left); };

    const Expr a = partition_point(left + max(place - (end - right), 0), min(left + place, right), depth,
                                   [&](const Expr& i) { return key(i) >= key(partner(i) - 1); });
    const Expr b = partner(a);
    return select((a < right) & ((b >= end) | (key(a) >= key(b))), a, b);
  });
}

Tensor order_by_merging(const Tensor& keys) {
  Stages& stages = keys.stages();
  const int depth = search_depth(stages, keys.dim(1));
  const Tensor unmoved = stages.compute(keys.shape(), [](const Indices& at) { return int32(at[1]); });
  const auto merge = [&](const Expr& step, const std::vector<Tensor>& state) {
    const Tensor sources = merge_sources(state[0], int_constant(DType::Int32, 1) << int32(step), depth);
    return std::vector{gather_in_rows(state[0], sources), gather_in_rows(state[1], sources)};
  };
  return take(stages.recur(depth, {keys, unmoved}, merge)[1], 0, depth);
}

// The positions of the best `count` keys, best first, and the earlier first among equals.
Tensor order(const Tensor& keys, const Expr& count) {
  if (keys.stages().holds(keys.dim(1) <= kFew)) return order_by_counting(keys, count);
  return slice(order_by_merging(keys), 1, 0, count);
}

// The key in place `count` of each row, as a column: the largest number that so many reach, found bit by bit.
Tensor threshold(const Tensor& keys, const Expr& count) {
  Stages& stages = keys.stages();
  const DType dtype = keys.dtype();
  const int bits = 8 * size_of(dtype);
  const auto refine = [&](const Expr& step, const std::vector<Tensor>& state) {
    const Expr bit = int_constant(dtype, 1) << cast(dtype, bits - 1 - step);
    const Tensor reaches = map(keys, state[0], [&](const Expr& key, const Expr& t) { return int32(key >= (t | bit)); });
    const auto keep = [&](const Expr& t, const Expr& found) { return select(found >= int32(count), t | bit, t); };
    return std::vector{map(state[0], sum(reaches, {1}, KeepDims), keep)};
  };
  return take(stages.recur(bits, {full(stages, {keys.dim(0), 1}, int_constant(dtype, 0))}, refine)[0], 0, bits);
}

// The same as `order`, in linear time but for sorting what is chosen.
Tensor select_and_order(const Tensor& keys, const Expr& count) {
  const Expr& size = keys.dim(1);
  if (keys.stages().holds(size <= kFew) || count == size) return order(keys, count);

  // All the keys above the threshold, then as many as there is room for of those at it.
  const Tensor least = threshold(keys, count);
  const Tensor above = map(keys, least, [](const Expr& key, const Expr& t) { return key > t; });
  const Tensor level = map(keys, least, [](const Expr& key, const Expr& t) { return eq(key, t); });
  const Tensor chosen = map(positions_of_true(concat({above, level}, 1), count),
                            [&](const Expr& i) { return select(i < int32(size), i, i - int32(size)); });
  return gather_in_rows(chosen, order(gather_in_rows(keys, chosen), count));
}

// The results are sorted whether or not the attribute "sorted" asks for that.
Results top_k_op(const Call& call) {
  Stages& stages = call.stages();
  const Tensor x = call.input(0);
  const int axis = resolve_axis(call.integer("axis", -1), x.rank());
  const Exprs given = call.has(1) ? call.indices(1) : Exprs{call.get<int64_t>("k")};
  call.require(given.size() == 1, "k must have one element");
  const Expr& k = given[0];
  call.require((k >= 0) & (k <= x.dim(axis)), "k is {}, but must be from 0 to the size of axis {}", shape_text(given),
               axis);
  const Shape shape = replaced(x.shape(), axis, k);
  if (is_empty(stages, shape))
    return {full(stages, shape, constant(x.dtype(), 0)), full(stages, shape, constant(DType::Int64, 0))};

  const Axes others = other_axes({axis}, x.rank());
  const Shape rows = pick(x.shape(), others);
  const Tensor keys = stages.compute({product(rows), x.dim(axis)}, [&](const Indices& at) {
    return key_of(x(interleave(unflatten_index(at[0], rows), {axis}, {at[1]})), call.flag("largest", true));
  });
  const Tensor best = select_and_order(keys, k);
  const Tensor indices = stages.compute(shape, [&](const Indices& at) {
    return cast(DType::Int64, best({flatten_index(pick(at, others), rows), at[axis]}));
  });
  const Tensor values = view(x, shape, [&](const Indices& at) {
    return replaced(at, axis, clamp(cast(DType::Index, indices(at)), 0, x.dim(axis) - 1));
  });
  return {values, indices};
}

}  // namespace

Family sorting_ops() {
  return {{"TopK", top_k_op, {kNumber, maybe(kIntegerList)}, {"axis", "k", "largest", "sorted"}, 2}};
}

}  // namespace kiln::ops
