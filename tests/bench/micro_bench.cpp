// Times kiln_run on one thread: a large matmul beside the machine's peak, and the fixed cost of a call.
// Usage: micro_bench FOLDER SECONDS, where the folder holds the models that micro.py writes.
#include <fmt/format.h>

#include <chrono>
#include <functional>
#include <kiln/kiln.hpp>
#include <numeric>
#include <random>

#include "fma_peak.h"

namespace {

using Clock = std::chrono::steady_clock;

// A model of float32 inputs with fixed shapes, compiled and bound to the host's memory.
class Bound {
 public:
  explicit Bound(const std::string& path, const char* device = "cpu")
      : model_(kiln::Runtime(device, 1), path), context_(model_) {
    for (const kiln_value_info& info : model_.inputs()) inputs_.push_back(allocate(info));
    output_ = allocate(model_.outputs().at(0));
    context_.run(inputs_, std::span(&output_, 1));
  }

  void run(int times = 1) {
    for (int i = 0; i < times; ++i) {
      if (kiln_run(context_.get(), inputs_.data(), inputs_.size(), &output_, 1, 0, nullptr) != KILN_OK) {
        throw std::runtime_error("a repeated run failed");
      }
    }
  }

  // Of a product of square matrices.
  double flops() const { return 2 * std::pow(output_.shape[0], 3); }

 private:
  struct alignas(64) CacheLine {
    float values[16];
  };

  kiln_tensor allocate(const kiln_value_info& info) {
    const std::span<const int64_t> shape = kiln::shape_of(info);
    const int64_t count = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    std::vector<CacheLine>& lines = memory_.emplace_back((count + 15) / 16);
    std::minstd_rand random(memory_.size());
    std::uniform_real_distribution<float> uniform(-1, 1);
    for (CacheLine& line : lines) std::ranges::generate(line.values, [&] { return uniform(random); });
    return kiln::tensor(KILN_FLOAT32, shape, std::as_bytes(std::span(lines)));
  }

  kiln::Model model_;
  kiln::Context context_;
  std::vector<std::vector<CacheLine>> memory_;
  std::vector<kiln_tensor> inputs_;
  kiln_tensor output_;
};

// The actions take turns, so that a change of clock speed affects them alike.
std::vector<double> median_nanoseconds(const std::vector<std::function<void()>>& actions, double seconds) {
  constexpr size_t kFewestSamples = 5;
  std::vector<std::vector<double>> samples(actions.size());
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds * static_cast<double>(actions.size()));
  while (samples[0].size() < kFewestSamples || Clock::now() < deadline) {
    for (size_t i = 0; i < actions.size(); ++i) {
      const Clock::time_point start = Clock::now();
      actions[i]();
      samples[i].push_back(std::chrono::duration<double, std::nano>(Clock::now() - start).count());
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& times : samples) {
    std::ranges::sort(times);
    medians.push_back(times[times.size() / 2]);
  }
  return medians;
}

void time_matmul(const FmaLoop& loop, const std::string& folder, double seconds) {
  Bound constant(folder + "/matmul_constant.onnx", loop.device);
  Bound variable(folder + "/matmul_variable.onnx", loop.device);
  const std::vector<double> times =
      median_nanoseconds({loop.run, [&] { constant.run(); }, [&] { variable.run(); }}, seconds);

  const double peak = static_cast<double>(loop.flops) / times[0];
  const auto report = [&](const std::string& label, double rate) {
    fmt::print("{:<44} {:7.1f} GFLOP/s {:6.1f}% of the peak\n", label, rate, 100 * rate / peak);
  };
  report(fmt::format("float32 FMA peak ({})", loop.instruction_set), peak);
  report("matmul, constant right operand", constant.flops() / times[1]);
  report("matmul, right operand given at run time", variable.flops() / times[2]);
}

void time_call(const std::string& folder, double seconds) {
  constexpr int kCalls = 1000;
  Bound one_op(folder + "/one_op.onnx");
  const double time = median_nanoseconds({[&] { one_op.run(kCalls); }}, seconds)[0];
  fmt::print("{:<44} {:7.1f} ns\n", "one-op kiln_run into the host's buffer", time / kCalls);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::runtime_error("usage: micro_bench FOLDER SECONDS");
    for (const FmaLoop& loop : fma_loops()) time_matmul(loop, argv[1], std::stod(argv[2]));
    time_call(argv[1], std::stod(argv[2]));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "micro_bench: %s\n", error.what());
    return 1;
  }
}
