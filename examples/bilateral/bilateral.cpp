// A bilateral filter as a custom op, checked against the same loop in C and timed beside it on one thread.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <kiln/graph.hpp>
#include <kiln/te.hpp>
#include <random>

#include "plain.h"

namespace {

using kiln::te::Term;

constexpr int kHeight = 480;
constexpr int kWidth = 640;
constexpr float kSigmaSpace = 2;
constexpr float kSigmaRange = 0.1f;

// Each pixel becomes a mean of its neighbours, which count for less the further they are in place and in brightness.
kiln::te::Op bilateral_op() {
  const kiln::te::Op op;
  const Term image = op.input(KILN_FLOAT32, 2);
  const Term radius = op.attribute("radius", KILN_INDEX, int{kRadius});
  const Term sigma_space = op.attribute("sigma_space", KILN_FLOAT32);
  const Term sigma_range = op.attribute("sigma_range", KILN_FLOAT32);
  const Term space = -0.5 / (sigma_space * sigma_space);
  const Term range = -0.5 / (sigma_range * sigma_range);

  const Term y = op.axis(image.size(0));
  const Term x = op.axis(image.size(1));
  const Term row = op.axis(2 * radius + 1);
  const Term column = op.axis(2 * radius + 1);
  const Term dy = row - radius;
  const Term dx = column - radius;

  const Term neighbour = image(clamp(y + dy, 0, image.size(0) - 1), clamp(x + dx, 0, image.size(1) - 1));
  const Term contrast = neighbour - image(y, x);
  const Term weight = exp(cast(KILN_FLOAT32, dy * dy + dx * dx) * space + contrast * contrast * range);
  op.output(op.tensor({y, x}, sum_over({row, column}, weight * neighbour) / sum_over({row, column}, weight)));
  return op;
}

kiln::Model bilateral_model() {
  const kiln::Runtime runtime("cpu", 1);
  bilateral_op().register_as("example.Bilateral", runtime);

  kiln::Graph graph;
  const kiln_value image = graph.input("image", KILN_FLOAT32, {kHeight, kWidth});
  graph.output("smooth",
               graph.node("example.Bilateral", {image}, {{"sigma_space", kSigmaSpace}, {"sigma_range", kSigmaRange}}));
  return graph.build(runtime);
}

// A noisy chessboard: the filter should take away the noise and leave the edges.
std::vector<float> noisy_image() {
  std::mt19937 random(0);
  std::normal_distribution<float> noise(0, 0.05f);
  std::vector<float> image;
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) image.push_back(((y / 40 + x / 40) % 2 == 0 ? 0.25f : 0.75f) + noise(random));
  }
  return image;
}

kiln_tensor describe(const std::vector<float>& image) {
  return kiln::tensor(KILN_FLOAT32, {{kHeight, kWidth}}, std::as_bytes(std::span(image)));
}

double milliseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

int compare() {
  const std::vector<float> image = noisy_image();
  std::vector<float> ours(image.size());
  std::vector<float> theirs(image.size());
  kiln::Context context(bilateral_model());
  const kiln_tensor input = describe(image);
  kiln_tensor output = describe(ours);
  const auto run_kiln = [&] { context.run({&input, 1}, std::span(&output, 1)); };
  const auto run_c = [&] { bilateral(image.data(), theirs.data(), kHeight, kWidth, kSigmaSpace, kSigmaRange); };

  run_kiln();
  run_c();
  if (!std::ranges::equal(ours, theirs, [](float a, float b) { return std::abs(a - b) <= 1e-5f; })) {
    std::fputs("bilateral: kiln and C disagree\n", stderr);
    return 1;
  }

  std::vector<double> kiln_times;
  std::vector<double> c_times;
  for (int round = 0; round < 9; ++round) {
    kiln_times.push_back(milliseconds(run_kiln));
    c_times.push_back(milliseconds(run_c));
  }
  std::printf("Bilateral filter of %d x %d pixels with radius %d, on one thread; the results agree\n", kWidth, kHeight,
              kRadius);
  std::printf("custom op %.2f ms, C at -O3 -march=native %.2f ms: %.2fx\n", median(kiln_times), median(c_times),
              median(c_times) / median(kiln_times));
  return 0;
}

}  // namespace

int main() {
  try {
    return compare();
  } catch (const kiln::Error& error) {
    std::fprintf(stderr, "bilateral: %s\n", error.what());
    return 1;
  }
}
