#include <array>

#include "compiler/ops/algebra.h"
#include "compiler/ops/compose.h"
#include "compiler/ops/op.h"
#include "compiler/ops/transformer/heads.h"
#include "compiler/ops/views.h"

namespace kiln::ops {
namespace {

Tensor by_heads(const Call& call, int input, std::string_view count) {
  const Tensor x = call.input(input);
  call.require(x.rank() == call.input(0).rank(), "the queries, keys and values must have one rank");
  return x.rank() == 4 ? x : split_heads(call, x, call.count(count));
}

// A mask that is shorter than the keys hides the rest of them.
Tensor padded_mask(const Call& call, const Expr& keys) {
  Tensor mask = call.input(3);
  if (mask.rank() == 0 || !call.stages().holds(mask.shape().back() < keys)) return mask;
  if (is_integer(mask.dtype())) mask = cast(widened(call.input(0).dtype()), mask);
  const Exprs none(mask.rank(), 0);
  return pad(mask, none, replaced(none, mask.rank() - 1, keys - mask.shape().back()), lowest(mask.dtype()));
}

std::optional<int64_t> window_size(const Call& call, std::string_view name) {
  const int64_t size = call.integer(name, -1);
  if (size < -1) fail(Status::InvalidModel, "attribute \"{}\" is {}, but must be at least -1", name, size);
  return size < 0 ? std::nullopt : std::optional(std::min(size, kBeyondAnySize));
}

// The queries are the last of the keys that count if there is a cache, and otherwise the first.
void mask_by_position(const Call& call, Attention& attention) {
  const Expr queries = attention.queries.dim(2);
  if (call.has(6)) call.require_shape(call.input(6), {attention.queries.dim(0)}, "nonpad_kv_seqlen");
  const std::optional<int64_t> left = window_size(call, "left_window_size");
  const std::optional<int64_t> right = call.flag("is_causal") ? 0 : window_size(call, "right_window_size");
  attention.keep_only([=, &call](const Indices& at) {
    Expr is_visible = boolean(true);
    Expr position = at[2] + (call.has(4) ? call.input(4).dim(2) : 0);
    if (call.has(6)) {
      const Expr length = clamp(to_index(call.input(6)({at[0]})), 0, kBeyondAnySize);
      is_visible = at[3] < length;
      position = at[2] + length - queries;
    }
    if (left) is_visible = is_visible & (at[3] >= position - *left);
    return right ? is_visible & (at[3] <= position + *right) : is_visible;
  });
}

Results attention_op(const Call& call) {
  call.require(call.has(4) == call.has(5), "past_key and past_value go together");
  call.require(!call.has(4) || !call.has(6), "nonpad_kv_seqlen does not go with a past");
  const int64_t mode = call.integer("qk_matmul_output_mode", 0);
  if (mode < 0 || mode > 3) fail(Status::InvalidModel, "attribute \"qk_matmul_output_mode\" must be from 0 to 3");

  Attention attention{.queries = by_heads(call, 0, "q_num_heads"),
                      .keys = after_past(call, optional_input(call, 4), by_heads(call, 1, "kv_num_heads")),
                      .values = after_past(call, optional_input(call, 5), by_heads(call, 2, "kv_num_heads")),
                      .scale = call.find<float>("scale"),
                      .softcap = call.real("softcap", 0),
                      .has_double_softmax = call.find_dtype("softmax_precision") == DType::Float64};
  if (call.has(3)) attention.add_bias(call, padded_mask(call, attention.keys.dim(2)));
  mask_by_position(call, attention);

  const auto [products, capped, scores, weights, output] = attend(call, attention);
  return {call.input(0).rank() == 3 ? merge_heads(output) : output, attention.keys, attention.values,
          cast(output.dtype(), std::array{products, capped, scores, weights}[mode])};
}

// `angles` gives the cosines or sines for each position from the input that holds them.
Tensor rotate_input(const Call& call, const Expr& heads, int cos, const std::function<Tensor(const Tensor&)>& angles) {
  const Tensor x = call.input(0).rank() == 4 ? call.input(0) : split_heads(call, call.input(0), heads);
  const Tensor y = rotate(call, x, angles(call.input(cos)), angles(call.input(cos + 1)), call.flag("interleaved"));
  return call.input(0).rank() == 4 ? y : merge_heads(y);
}

Tensor rotary_embedding_op(const Call& call) {
  const Tensor x = call.input(0);
  call.require(x.rank() == 3 || x.rank() == 4, "the input must have 3 or 4 axes");
  const Expr heads = x.rank() == 4 ? 1 : call.count("num_heads");
  const Expr channels =
      call.flag("rotary_embedding_dim") ? call.count("rotary_embedding_dim") : x.shape().back() / heads;
  return rotate_input(call, heads, 1, [&](const Tensor& table) {
    call.require(table.rank() > 0 && call.stages().holds(eq(2 * table.shape().back(), channels)),
                 "there must be an angle for each pair of rotated channels");
    return call.has(3) ? rows_at(call, table, call.input(3)) : table;
  });
}

// A single position is that of the first token. Without "num_heads", the tables tell the size of a head.
Tensor microsoft_rotary_embedding_op(const Call& call) {
  if (call.flag("is_packed_batching")) fail(Status::Unsupported, "packed batching is unsupported");
  const Tensor x = call.input(0);
  call.require((x.rank() == 3 || x.rank() == 4) && call.input(2).rank() == 2,
               "the input must have 3 or 4 axes, and the tables 2");
  const Expr pairs = call.flag("rotary_embedding_dim") ? call.count("rotary_embedding_dim") / 2 : call.input(2).dim(1);
  call.require_shape(call.input(3), call.input(2).shape(), "the sines");
  call.require((pairs > 0) & (pairs <= call.input(2).dim(1)), "the tables lack angles for some pairs of channels");
  const Expr heads = call.flag("num_heads") ? call.count("num_heads") : max(x.shape().back() / (2 * pairs), 1);

  Tensor positions = call.input(1);
  if (positions.rank() < 2) {
    const Expr first = call.scalar(1);
    positions = call.stages().compute({1, x.dim(x.rank() - 2)},
                                      [&](const Indices& at) { return first + cast(first.dtype(), at[1]); });
  }
  return rotate_input(call, heads, 2,
                      [&](const Tensor& table) { return rows_at(call, slice(table, 1, 0, pairs), positions); });
}

}  // namespace

Family attention_ops() {
  return {
      {"Attention",
       attention_op,
       {kFloat, kFloat, untied(kFloat), maybe(untied(kAny)), maybe(kFloat), maybe(untied(kFloat)),
        maybe(untied(kInteger))},
       {"is_causal", "kv_num_heads", "left_window_size", "q_num_heads", "qk_matmul_output_mode", "right_window_size",
        "scale", "softcap", "softmax_precision"},
       4},
      {"RotaryEmbedding",
       rotary_embedding_op,
       {kFloat, kFloat, kFloat, maybe(untied(kInteger))},
       {"interleaved", "num_heads", "rotary_embedding_dim"}},
      {"com.microsoft.RotaryEmbedding",
       microsoft_rotary_embedding_op,
       {kFloat, untied(kInteger), kFloat, kFloat},
       {"interleaved", "is_packed_batching", "num_heads", "rotary_embedding_dim", "scale"}},
  };
}

}  // namespace kiln::ops
