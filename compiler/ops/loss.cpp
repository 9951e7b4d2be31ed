#include "compiler/ops/algebra.h"
#include "compiler/ops/compose.h"
#include "compiler/ops/op.h"

namespace kiln::ops {
namespace {

// The classes are on axis 1 of the log-probabilities, which are widened.
Tensor likelihood_loss(const Call& call, const Tensor& log_probabilities) {
  Stages& stages = call.stages();
  const Tensor labels = call.input(1);
  const Expr& classes = log_probabilities.dim(1);
  call.require_shape(labels, pick(log_probabilities.shape(), other_axes({1}, log_probabilities.rank())), "the labels");
  call.require(classes > 0, "there are no classes");
  if (call.has(2)) call.require_shape(call.input(2), {classes}, "the weights");

  const std::optional<int64_t> ignored = call.find<int64_t>("ignore_index");
  // `f` of each sample's class, or 0 if that is ignored.
  const auto per_sample = [&](const std::function<Expr(const Indices& at, const Expr& label)>& f) {
    return stages.compute(labels.shape(), [&](const Indices& at) {
      const Expr label = cast(DType::Int64, labels(at));
      const Expr counts = ignored ? ne(label, *ignored) : boolean(true);
      return select(counts, f(at, checked(to_index(select(counts, label, 0)), classes)), 0);
    });
  };
  const auto weight = [&](const Indices&, const Expr& label) {
    return call.has(2) ? widen(call.input(2)({label})) : constant(log_probabilities.dtype(), 1);
  };
  Tensor loss = per_sample([&](const Indices& at, const Expr& label) {
    return -log_probabilities(interleave(at, {1}, {label})) * weight(at, label);
  });

  const std::string_view reduction = call.choice("reduction", {"mean", "sum", "none"});
  const Axes all = axis_range(0, labels.rank());
  if (reduction != "none") loss = sum(loss, all, DropDims);
  if (reduction == "mean") loss = map(loss, sum(per_sample(weight), all, DropDims), std::divides());
  return cast(call.input(0).dtype(), loss);
}

Tensor scores_of(const Call& call) {
  call.require(call.input(0).rank() >= 2, "the input needs a batch and a class axis");
  return widen(call.input(0));
}

Tensor negative_log_likelihood_op(const Call& call) { return likelihood_loss(call, scores_of(call)); }

Results cross_entropy_op(const Call& call) {
  const Tensor log_probabilities = compose("LogSoftmax", {scores_of(call)}, {{"axis", 1}});
  return {likelihood_loss(call, log_probabilities), cast(call.input(0).dtype(), log_probabilities)};
}

}  // namespace

Family loss_ops() {
  const std::vector<Parameter> inputs{kFloat, untied(kInteger), maybe(kFloat)};
  return {
      {"NegativeLogLikelihoodLoss", negative_log_likelihood_op, inputs, {"ignore_index", "reduction"}},
      {"SoftmaxCrossEntropyLoss", cross_entropy_op, inputs, {"ignore_index", "reduction"}, 2},
  };
}

}  // namespace kiln::ops
