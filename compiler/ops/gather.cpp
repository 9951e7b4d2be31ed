#include "compiler/ops/algebra.h"
#include "compiler/ops/indexing.h"
#include "compiler/ops/op.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

Tensor gather_op(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor indices = call.input(1);
  const int axis = resolve_axis(call.integer("axis", 0), x.rank());
  const int end = axis + indices.rank();
  const Shape shape = join({head(x.shape(), axis), indices.shape(), tail(x.shape(), axis + 1)});
  require_something_to_index(x, axis, shape);
  return view(x, shape, [&](const Indices& at) {
    const Expr position = position_in(x.dim(axis), indices(pick(at, axis_range(axis, end))));
    return join({head(at, axis), {position}, tail(at, end)});
  });
}

Tensor gather_elements_op(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor indices = call.input(1);
  const int axis = resolve_axis(call.integer("axis", 0), x.rank());
  require_indices_of_elements(call, axis);
  return view(x, indices.shape(),
              [&](const Indices& at) { return replaced(at, axis, position_in(x.dim(axis), indices(at))); });
}

Tensor gather_nd_op(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor indices = call.input(1);
  const int64_t batch_dims = call.integer("batch_dims", 0);
  call.require(batch_dims >= 0 && batch_dims < std::min(x.rank(), indices.rank()),
               "batch_dims is {}, but must be below both ranks", batch_dims);
  const int batch = static_cast<int>(batch_dims);
  call.require_shape(indices, join({head(x.shape(), batch), tail(indices.shape(), batch)}), "the indices");
  call.require(indices.shape().back() <= x.rank() - batch, "each index has more entries than the data has axes");

  const int end = batch + static_cast<int>(call.stages().pin(indices.shape().back()));
  const int outer = indices.rank() - 1;
  const Shape shape = join({head(indices.shape(), outer), tail(x.shape(), end)});
  for (const int axis : axis_range(batch, end)) require_something_to_index(x, axis, shape);
  return view(x, shape, [&](const Indices& at) {
    Indices source = head(at, batch);
    for (const int axis : axis_range(batch, end)) {
      source.push_back(position_in(x.dim(axis), indices(join({head(at, outer), {axis - batch}}))));
    }
    return join({source, tail(at, outer)});
  });
}

Tensor trilu_op(const Call& call) {
  const Tensor x = call.input(0);
  call.require(x.rank() >= 2, "the input must have at least 2 axes");
  const Expr edge = call.has(1) ? cast(DType::Int64, call.scalar(1)) : int_constant(DType::Int64, 0);
  const bool keeps_upper = call.flag("upper", true);
  return call.stages().compute(x.shape(), [&](const Indices& at) {
    const Expr diagonal = cast(DType::Int64, at.back() - at[x.rank() - 2]);
    return select(keeps_upper ? diagonal >= edge : diagonal <= edge, x(at), 0);
  });
}

Tensor reverse_sequence_op(const Call& call) {
  const Tensor x = call.input(0);
  const int64_t time = call.integer("time_axis", 0);
  const int64_t batch = call.integer("batch_axis", 1);
  if ((time != 0 && time != 1) || batch != 1 - time) {
    fail(Status::InvalidModel, "of time_axis and batch_axis, one must be 0 and the other 1");
  }
  call.require(x.rank() >= 2, "the input needs a time and a batch axis");
  call.require_shape(call.input(1), {x.dim(batch)}, "the lengths");
  return view(x, x.shape(), [&](const Indices& at) {
    const Expr length = checked(to_index(call.input(1)({at[batch]})), x.dim(time) + 1);
    return replaced(at, time, select(at[time] < length, max(length - 1 - at[time], 0), at[time]));
  });
}

}  // namespace

Family gather_ops() {
  return {
      {"Gather", gather_op, {kAny, untied(kInteger)}, {"axis"}},
      {"GatherElements", gather_elements_op, {kAny, untied(kInteger)}, {"axis"}},
      {"GatherND", gather_nd_op, {kAny, untied(kInteger)}, {"batch_dims"}},
      {"ReverseSequence", reverse_sequence_op, {kAny, untied(kInteger)}, {"batch_axis", "time_axis"}},
      {"Trilu", trilu_op, {kAny, maybe(untied(kInteger))}, {"upper"}},
  };
}

}  // namespace kiln::ops
