// What ONNX Runtime's optimizer fuses, taken apart again.
#include <algorithm>

#include "compiler/ops/algebra.h"
#include "compiler/ops/compose.h"
#include "compiler/ops/op.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

Tensor plus_input(const Call& call, const Tensor& x, int input) {
  if (!call.has(input)) return x;
  call.require(broadcasts_to(call.input(input), x.shape()), "input {} must broadcast to {}", input,
               shape_text(x.shape()));
  return x + call.input(input);
}

Attributes epsilon_of(const Call& call) { return {{"epsilon", static_cast<float>(call.real("epsilon", 1e-12F))}}; }

// The normalized tensor, and the reciprocal of its root mean square.
std::vector<Tensor> by_root_mean_square(const Tensor& x, const Tensor& scale, const Attributes& attributes, int axis,
                                        double epsilon) {
  const Tensor squares = mean(widen(x) * widen(x), axis_range(axis, x.rank()), KeepDims);
  return {compose("RMSNormalization", {x, scale}, attributes),
          map(squares, [&](const Expr& v) { return cast(DType::Float32, 1 / sqrt(v + epsilon)); })};
}

Results simplified_layer_normalization_op(const Call& call) {
  const Tensor x = call.input(0);
  return by_root_mean_square(x, call.input(1), call.node().attributes, resolve_axis(call.integer("axis", -1), x.rank()),
                             call.real("epsilon", 1e-5F));
}

Results skip_layer_normalization_op(const Call& call) {
  const Tensor sum = plus_input(call, plus_input(call, call.input(0), 1), 4);
  std::vector<Tensor> results =
      compose_all("LayerNormalization", {sum, call.input(2), optional_input(call, 3)}, epsilon_of(call), 3);
  results.push_back(sum);
  return results;
}

Results skip_simplified_layer_normalization_op(const Call& call) {
  const Tensor sum = plus_input(call, plus_input(call, call.input(0), 1), 3);
  const std::vector<Tensor> results = by_root_mean_square(sum, call.input(2), epsilon_of(call),
                                                          resolve_axis(-1, sum.rank()), call.real("epsilon", 1e-12F));
  return {results[0], full(call.stages(), results[1].shape(), constant(DType::Float32, 0)), results[1], sum};
}

// The second result is the length of each sequence, by its mask.
Results embed_layer_normalization_op(const Call& call) {
  const Tensor words = call.input(0);
  call.require(words.rank() == 2, "the ids must be a matrix");
  const auto embedded = [&](const Tensor& ids, int table) {
    call.require(broadcasts_to(ids, words.shape()), "all ids must have one shape");
    call.require(call.input(table).rank() == 2, "input {} must be a matrix", table);
    return compose("Gather", {call.input(table), ids});
  };
  const auto in_turn = [](const Indices& at) { return cast(DType::Int64, at[0]); };
  const Tensor positions = call.has(8) ? call.input(8) : call.stages().compute({words.dim(1)}, in_turn);
  Tensor sum = embedded(words, 2) + embedded(positions, 3);
  if (call.has(1)) sum = sum + embedded(call.input(1), 4);

  Tensor lengths = full(call.stages(), {words.dim(0)}, int_constant(DType::Int32, 0));
  if (call.has(7)) {
    call.require_shape(call.input(7), words.shape(), "the mask");
    lengths = ops::sum(map(call.input(7), [](const Expr& v) { return cast(DType::Int32, eq(v, 1)); }), {1}, DropDims);
  }
  return {compose("LayerNormalization", {sum, call.input(5), call.input(6)}, epsilon_of(call)), lengths, sum};
}

Legalizer gelu(const char* approximation) {
  return [=](const Call& call) {
    return compose("Gelu", {plus_input(call, call.input(0), 1)}, {{"approximate", approximation}});
  };
}

Tensor quick_gelu_op(const Call& call) {
  return compose("Swish", {call.input(0)}, {{"alpha", static_cast<float>(call.real("alpha", 1.702F))}});
}

// "transBatch" moves the first axis to just before the last.
Tensor matmul_operand(const Call& call, int input, std::string_view name) {
  const Tensor x = call.input(input);
  Axes order = axis_range(0, x.rank());
  if (x.rank() < 2) return x;
  if (call.flag(fmt::format("transBatch{}", name))) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  if (call.flag(fmt::format("trans{}", name))) std::swap(order[x.rank() - 2], order.back());
  return transpose(x, order);
}

Tensor fused_matmul_op(const Call& call) {
  const Tensor y = compose("MatMul", {matmul_operand(call, 0, "A"), matmul_operand(call, 1, "B")});
  return map_wide(y, [&](const Expr& v) { return v * call.real("alpha", 1); });
}

}  // namespace

Family fused_ops() {
  constexpr Parameter kIds = untied(kInteger);
  const std::vector<Parameter> scaled = {kFloat, untied(kFloat)};
  const std::vector<std::string_view> norm = {"axis", "epsilon", "stash_type"};
  return {
      {"SimplifiedLayerNormalization", simplified_layer_normalization_op, scaled, norm, 2},
      {"com.microsoft.BiasGelu", gelu("none"), {kFloat, kFloat}},
      {"com.microsoft.EmbedLayerNormalization",
       embed_layer_normalization_op,
       {kIds, maybe(kIds), kFloat, kFloat, maybe(kFloat), kFloat, kFloat, maybe(kIds), maybe(kIds)},
       {"epsilon", "mask_index_type"},
       3},
      {"com.microsoft.FastGelu", gelu("tanh"), {kFloat, maybe(kFloat)}},
      {"com.microsoft.FusedMatMul",
       fused_matmul_op,
       {kFloat, kFloat},
       {"alpha", "transA", "transB", "transBatchA", "transBatchB"}},
      {"com.microsoft.Gelu", gelu("none"), {kFloat}},
      {"com.microsoft.QuickGelu", quick_gelu_op, {kFloat}, {"alpha"}},
      {"com.microsoft.SimplifiedLayerNormalization", simplified_layer_normalization_op, scaled, norm, 2},
      {"com.microsoft.SkipLayerNormalization",
       skip_layer_normalization_op,
       {kFloat, kFloat, kFloat, maybe(kFloat), maybe(kFloat)},
       {"epsilon"},
       4},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       skip_simplified_layer_normalization_op,
       {kFloat, kFloat, kFloat, maybe(kFloat)},
       {"epsilon"},
       4},
  };
}

}  // namespace kiln::ops
