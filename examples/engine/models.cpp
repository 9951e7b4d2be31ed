#include "models.h"

#include <cmath>
#include <cstddef>

namespace {

using Ints = std::vector<int64_t>;
using Floats = std::vector<float>;

kiln_value floats(kiln::Graph& graph, const Floats& values, const Ints& shape = {}) {
  return graph.constant(kiln::tensor(values, shape));
}

kiln_value list(kiln::Graph& graph, const Ints& values) {
  return graph.constant(kiln::tensor(values, Ints{std::ssize(values)}));
}

// ---- Steering: every fish attends to every other ----

constexpr int kPosition = offsetof(Senses, position) / sizeof(float);
constexpr int kVelocity = offsetof(Senses, velocity) / sizeof(float);
constexpr int kDistanceSquared = offsetof(Senses, distance_squared) / sizeof(float);
constexpr int kOne = offsetof(Senses, one) / sizeof(float);
constexpr int kShoal = offsetof(Senses, shoal) / sizeof(float);
constexpr int kTowardsGoal = offsetof(Senses, towards_goal) / sizeof(float);

// A head weighs a neighbour by exp(-(distance / reach)^2), times exp(kinship) in the same shoal.
struct Head {
  float reach;
  float kinship;
  float approach;  // towards where those neighbours are
  float follow;    // towards their velocity
};

constexpr Head kHeads[] = {
    {.reach = 0.06F, .kinship = 0, .approach = -60, .follow = 0},      // keep clear of everyone
    {.reach = 0.2F, .kinship = 20, .approach = 0.5F, .follow = 3.5F},  // swim with the shoal
    {.reach = 0.12F, .kinship = -4, .approach = -6, .follow = 0},      // shy away from strangers
};
constexpr int64_t kHeadCount = std::size(kHeads);

// The product of a query with a neighbour's senses is the head's exponent, but for a term that softmax cancels.
Floats query_weights() {
  Floats weights(kHeadCount * kSenses * kSenses);
  for (int h = 0; h < kHeadCount; ++h) {
    const auto weight = [&](int mine, int theirs) -> float& {
      return weights[(h * kSenses + mine) * kSenses + theirs];
    };
    const float sharpness = 1 / (kHeads[h].reach * kHeads[h].reach);
    weight(kOne, kDistanceSquared) = -sharpness;
    for (const int axis : {0, 1}) weight(kPosition + axis, kPosition + axis) = 2 * sharpness;
    for (int shoal = 0; shoal < kShoals; ++shoal) weight(kShoal + shoal, kShoal + shoal) = kHeads[h].kinship;
  }
  return weights;
}

Floats answer_weights() {
  Floats weights(kHeadCount * kSenses * 2);
  for (int h = 0; h < kHeadCount; ++h) {
    for (const int axis : {0, 1}) {
      weights[(h * kSenses + kPosition + axis) * 2 + axis] = kHeads[h].approach;
      weights[(h * kSenses + kVelocity + axis) * 2 + axis] = kHeads[h].follow;
    }
  }
  return weights;
}

Floats goal_weights() {
  Floats weights(kSenses * 2);
  for (const int axis : {0, 1}) weights[(kTowardsGoal + axis) * 2 + axis] = 0.55F;
  return weights;
}

// ---- Glow: blurs at two scales, added to the frame ----

constexpr int64_t kChannels = 4;

// A square convolution that keeps the size, and spreads each channel as a Gaussian whose weights sum to `gain`.
kiln_value blur(kiln::Graph& graph, kiln_value image, int64_t radius, float gain) {
  const int64_t side = 2 * radius + 1;
  Floats weights;
  float total = 0;
  for (int64_t i = 0; i < kChannels * side * side; ++i) {
    const float distance = std::hypot(i % side - radius, i / side % side - radius) / radius;
    total += weights.emplace_back(std::exp(-2 * distance * distance));
  }
  for (float& weight : weights) weight *= gain * kChannels / total;
  return graph.node("Conv", {image, floats(graph, weights, {kChannels, 1, side, side})},
                    {{"group", kChannels}, {"pads", Ints(4, radius)}});
}

kiln_value shrink(kiln::Graph& graph, kiln_value image) {
  return graph.node("AveragePool", {image}, {{"kernel_shape", Ints{4, 4}}, {"strides", Ints{4, 4}}});
}

kiln_value enlarge(kiln::Graph& graph, kiln_value image, int64_t width, int64_t height) {
  return graph.node("Resize", {image, 0, 0, list(graph, {1, kChannels, height, width})}, {{"mode", "linear"}});
}

}  // namespace

kiln::Model make_steering(const kiln::Runtime& runtime, int64_t fish) {
  kiln::Graph g;
  const kiln_value senses = g.input("senses", KILN_FLOAT32, {fish, kSenses});
  const kiln_value queries = g.node("MatMul", {senses, floats(g, query_weights(), {kHeadCount, kSenses, kSenses})});
  const kiln_value attention = g.node("Softmax", {g.node("MatMul", {queries, g.node("Transpose", {senses})})});
  const kiln_value neighbours = g.node("Sub", {g.node("MatMul", {attention, senses}), senses});
  const kiln_value answers = g.node("MatMul", {neighbours, floats(g, answer_weights(), {kHeadCount, kSenses, 2})});
  const kiln_value social = g.node("ReduceSum", {answers, list(g, {0})}, {{"keepdims", int64_t{0}}});
  const kiln_value own = g.node("MatMul", {senses, floats(g, goal_weights(), {kSenses, 2})});
  g.output("acceleration", g.node("Tanh", {g.node("Add", {social, own})}));
  return g.build(runtime);
}

kiln::Model make_glow(const kiln::Runtime& runtime, int64_t width, int64_t height) {
  kiln::Graph g;
  const kiln_value bytes = g.input("frame", KILN_UINT8, {height, width, kChannels});
  const kiln_value planes = g.node("Transpose", {bytes}, {{"perm", Ints{2, 0, 1}}});
  const kiln_value frame =
      g.node("Cast", {g.node("Unsqueeze", {planes, list(g, {0})})}, {{"to", int64_t{KILN_FLOAT32}}});

  const kiln_value bright = g.node("Relu", {g.node("Sub", {shrink(g, frame), floats(g, {32})})});
  const kiln_value halo = blur(g, bright, 4, 1.3F);
  const kiln_value haze = blur(g, blur(g, shrink(g, halo), 3, 1), 4, 1.5F);
  const kiln_value glow = g.node("Add", {halo, enlarge(g, haze, width / 4, height / 4)});

  const kiln_value lit = g.node("Add", {frame, enlarge(g, glow, width, height)});
  const kiln_value result = g.node("Cast", {g.node("Min", {lit, floats(g, {255})})}, {{"to", int64_t{KILN_UINT8}}});
  g.output("filtered", g.node("Transpose", {g.node("Squeeze", {result, list(g, {0})})}, {{"perm", Ints{1, 2, 0}}}));
  return g.build(runtime);
}
