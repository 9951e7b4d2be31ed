// Times a cached call into the host's memory through kiln.hpp, beside kiln_run itself.
#include <chrono>
#include <cstdio>
#include <kiln/graph.hpp>

namespace {

using Clock = std::chrono::steady_clock;

struct Case {
  const char* name;
  int64_t inputs;
  int64_t outputs;
  int calls;
};
constexpr Case kCases[] = {{"tiny", 4, 4, 1000}, {"large-input", 1 << 24, 4, 1000}, {"large", 1 << 18, 1 << 18, 5}};

// y = relu(x[:outputs])
kiln::Model model_for(const Case& sizes) {
  kiln::Graph graph;
  const auto bound = [&](int64_t at) { return graph.constant(kiln::tensor(std::span(&at, 1), {{1}})); };
  const kiln_value x = graph.input("x", KILN_FLOAT32, {sizes.inputs});
  graph.output("y", graph.node("Relu", {graph.node("Slice", {x, bound(0), bound(sizes.outputs)})}));
  return graph.build(kiln::Runtime("cpu", 1));
}

double nanoseconds_per_call(int calls, const auto& call) {
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < calls; ++i) call();
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count() / calls;
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void compare(const Case& sizes) {
  kiln::Context context(model_for(sizes));
  const std::vector<float> x(sizes.inputs, 1);
  std::vector<float> y(sizes.outputs);
  const kiln_tensor input = kiln::tensor(x, {{sizes.inputs}});
  kiln_tensor output = kiln::tensor(y, {{sizes.outputs}});
  const auto through_cpp = [&] { context.run({&input, 1}, std::span(&output, 1)); };
  const auto through_c = [&, handle = context.get()] {
    if (kiln_run(handle, &input, 1, &output, 1, 0, nullptr) != KILN_OK) throw std::runtime_error("a run failed");
  };

  through_cpp();
  std::vector<double> c_times;
  std::vector<double> cpp_times;
  for (int round = 0; round < 1001; ++round) {
    c_times.push_back(nanoseconds_per_call(sizes.calls, through_c));
    cpp_times.push_back(nanoseconds_per_call(sizes.calls, through_cpp));
  }
  const double c = median(c_times);
  const double cpp = median(cpp_times);
  std::printf("%-12s %10.1f %10.1f %+10.1f\n", sizes.name, c, cpp, cpp - c);
}

}  // namespace

int main() {
  try {
    std::printf("%-12s %10s %10s %10s\n", "ns per call", "C", "C++", "added");
    for (const Case& sizes : kCases) compare(sizes);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cpp_bench: %s\n", error.what());
    return 1;
  }
}
