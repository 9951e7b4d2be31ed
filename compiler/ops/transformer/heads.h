#pragma once

#include <functional>
#include <optional>

#include "compiler/ops/call.h"

// What the attention ops share. Queries, keys and values have the shape [batch, heads, positions, head size].
namespace kiln::ops {

// From [batch, positions, heads * head size], and back.
Tensor split_heads(const Call& call, const Tensor& x, const Expr& heads);
Tensor merge_heads(const Tensor& x);
// The keys or values of the past, if there is one, and then those of x.
Tensor after_past(const Call& call, const std::optional<Tensor>& past, const Tensor& x);

// Rotates pairs of the leading channels of each head. The angles have the shape [batch, positions, pairs].
Tensor rotate(const Call& call, const Tensor& x, const Tensor& cos, const Tensor& sin, bool is_interleaved);
// The rows of a table of sines or cosines at these positions, which must not be negative.
Tensor rows_at(const Call& call, const Tensor& table, const Tensor& positions);

struct Attention {
  // Gives a score of shape [batch, heads, queries, keys] its bias or mask.
  using Adjustment = std::function<Expr(const Expr& score, const Indices& at)>;

  Tensor queries;
  Tensor keys;  // with the values, each head may serve several neighbouring heads of the queries
  Tensor values;
  std::optional<double> scale;  // 1 / sqrt(head size) otherwise
  double softcap = 0;
  std::vector<Adjustment> adjustments;
  std::optional<Tensor> sinks;  // for each head, the score of one more key, whose value is 0
  bool has_double_softmax = false;

  Shape score_shape() const { return {queries.dim(0), queries.dim(1), queries.dim(2), keys.dim(2)}; }
  void add_bias(const Call& call, const Tensor& bias);
  void keep_only(const std::function<Expr(const Indices& at)>& is_visible);
};

// Each step, in the widened type but for the last. A query that sees no key gives zeros.
struct Attended {
  Tensor products;
  Tensor capped;
  Tensor scores;
  Tensor weights;
  Tensor output;
};

Attended attend(const Call& call, const Attention& attention);

}  // namespace kiln::ops
