// ONNX Runtime's attention for decoders. Each sequence of a batch has its own length, and its new keys and values go
// right after those that it has, in a cache that either grows or has room to spare.
#include <array>

#include "compiler/ops/algebra.h"
#include "compiler/ops/compose.h"
#include "compiler/ops/op.h"
#include "compiler/ops/transformer/heads.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

enum Input : uint8_t {
  Query,
  Key,
  Value,
  PastKey,
  PastValue,
  LastPositions,
  TotalLength,
  Cos,
  Sin,
  Positions,
  Bias,
  Sinks,
  KeyScale,
  ValueScale,
  QueryNorm,
  KeyNorm,
  QueryLengths,
};

std::array<Tensor, 3> new_parts(const Call& call) {
  const int64_t heads = call.count("num_heads");
  const int64_t shared = call.count("kv_num_heads");
  if (call.has(Key)) {
    return {split_heads(call, call.input(Query), heads), split_heads(call, call.input(Key), shared),
            split_heads(call, call.input(Value), shared)};
  }
  const Tensor all = split_heads(call, call.input(Query), heads + 2 * shared);
  return {slice(all, 1, 0, heads), slice(all, 1, heads, shared), slice(all, 1, heads + shared, shared)};
}

class Cache {
 public:
  Cache(const Call& call, const Tensor& queries) : call_(call), added_(queries.dim(2)) {
    Stages& stages = call.stages();
    call.require(call.has(PastKey) == call.has(PastValue), "past_key and past_value go together");
    call.require(!call.has(PastKey) || call.input(PastKey).rank() == 4, "a past must have 4 axes");
    call.require(eq(product(call.input(LastPositions).shape()), queries.dim(0)), "seqlens_k must match the batch");
    call.scalar(TotalLength);
    past_ = call.has(PastKey) ? call.input(PastKey).dim(2) : 0;
    total_ = call.indices(TotalLength).front();
    if (stages.holds(eq(total_, past_ + added_))) total_ = past_ + added_;
    call.require((total_ >= added_) & (total_ <= past_ + added_) & (added_ > 0),
                 "total_sequence_length must be from the number of new positions to that plus the past's");
    length_ = stages.holds(total_ <= past_) ? past_ : total_;
    last_ = reshape(call.input(LastPositions), {queries.dim(0)});
  }

  const Expr& total() const { return total_; }
  Expr last_position(const Expr& sequence) const { return checked(to_index(last_({sequence})), total_); }
  // A first prompt may be shorter than its tensor, and then starts at 0.
  Expr first_new(const Expr& sequence) const { return max(last_position(sequence) + 1 - added_, 0); }

  // What lies beyond the new positions is zeros.
  Tensor extended(Input past, const Tensor& x) const {
    call_.require(eq(x.dim(0), last_.dim(0)) & eq(x.dim(2), added_), "each query must have a new key and value");
    if (call_.has(past)) call_.require_shape(call_.input(past), replaced(x.shape(), 2, past_), "a past");
    const bool has_past = call_.stages().holds(past_ > 0);
    return call_.stages().compute(replaced(x.shape(), 2, length_), [&](const Indices& at) {
      const Expr offset = at[2] - first_new(at[0]);
      const Expr fresh = select(offset < added_, x(replaced(at, 2, clamp(offset, 0, added_ - 1))), 0);
      return has_past ? select(offset < 0, call_.input(past)(replaced(at, 2, min(at[2], past_ - 1))), fresh) : fresh;
    });
  }

 private:
  const Call& call_;
  Expr added_;
  Expr past_;
  Expr total_;
  Expr length_;
  Tensor last_;
};

Tensor normalized(const Call& call, const Tensor& x, Input weight, std::string_view epsilon) {
  if (!call.has(weight)) return x;
  const double both = call.real("qk_norm_epsilon", 1e-6F);
  return compose("RMSNormalization", {x, call.input(weight)},
                 {{"epsilon", static_cast<float>(call.real(epsilon, static_cast<float>(both)))}});
}

Tensor positioned(const Call& call, const Tensor& x, const Cache& cache) {
  if (!call.flag("do_rotary")) return x;
  const auto in_turn = [&](const Indices& at) { return cast(DType::Int64, cache.first_new(at[0]) + at[1]); };
  const Tensor positions =
      call.has(Positions) ? call.input(Positions) : call.stages().compute({x.dim(0), x.dim(2)}, in_turn);
  return rotate(call, x, rows_at(call, call.input(Cos), positions), rows_at(call, call.input(Sin), positions),
                call.flag("rotary_interleaved"));
}

void refuse_what_is_lacking(const Call& call) {
  refuse_inputs(call, {KeyScale, ValueScale}, "a quantized cache");
  refuse_inputs(call, {QueryLengths}, "query_seqlens");
  if (call.flag("sliding_window_cache")) fail(Status::Unsupported, "sliding_window_cache is unsupported");
  call.choice("k_quant_type", {"NONE"});
  call.choice("v_quant_type", {"NONE"});
}

Results group_query_attention_op(const Call& call) {
  refuse_what_is_lacking(call);
  const auto [queries, new_keys, new_values] = new_parts(call);
  const Cache cache(call, queries);
  const Tensor keys =
      cache.extended(PastKey, positioned(call, normalized(call, new_keys, KeyNorm, "k_norm_epsilon"), cache));
  const Tensor values = cache.extended(PastValue, new_values);

  Attention attention{.queries = positioned(call, normalized(call, queries, QueryNorm, "q_norm_epsilon"), cache),
                      .keys = slice(keys, 2, 0, cache.total()),
                      .values = slice(values, 2, 0, cache.total()),
                      .softcap = call.real("softcap", 0),
                      .sinks = optional_input(call, Sinks)};
  if (call.real("scale", 0) != 0) attention.scale = call.real("scale", 0);
  if (call.integer("smooth_softmax", 0) == 1 && !attention.sinks) {
    attention.sinks = full(call.stages(), {queries.dim(1)}, constant(queries.dtype(), 0));
  }
  if (call.has(Bias)) attention.add_bias(call, call.input(Bias));
  const int64_t window = std::min(call.integer("local_window_size", -1), kBeyondAnySize);
  attention.keep_only([&](const Indices& at) {
    const Expr position = cache.first_new(at[0]) + at[2];
    const Expr last = cache.last_position(at[0]);
    const Expr is_visible = at[3] <= (call.flag("causal", true) ? min(position, last) : last);
    return window < 0 ? is_visible : is_visible & (at[3] > position - window);
  });

  const Attended steps = attend(call, attention);
  if (call.wants(3) && call.integer("qk_output", 0) != 2) {
    fail(Status::Unsupported, "scores are given only after the softmax, with qk_output=2");
  }
  return {merge_heads(steps.output), keys, values, cast(queries.dtype(), steps.weights)};
}

}  // namespace

Family group_query_attention_ops() {
  constexpr Parameter kMore = maybe(kFloat);
  constexpr Parameter kOther = maybe(untied(kNumber));
  return {
      {"com.microsoft.GroupQueryAttention",
       group_query_attention_op,
       {kFloat, kMore, kMore, kMore, kMore, untied(kInteger), kIntegerList, kMore, kMore, maybe(untied(kInteger)),
        kMore, kMore, kOther, kOther, kMore, kMore, kOther},
       {"causal", "do_rotary", "k_norm_epsilon", "k_quant_type", "kv_cache_bit_width", "kv_num_heads",
        "local_window_size", "num_heads", "q_norm_epsilon", "qk_norm_epsilon", "qk_output", "rotary_interleaved",
        "scale", "sliding_window_cache", "smooth_softmax", "softcap", "v_quant_type"},
       4},
  };
}

}  // namespace kiln::ops
