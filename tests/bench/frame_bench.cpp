// What a game pays for a model: how far slices overrun their budget, and the CPU time of a run in each frame.
// Usage: frame_bench SLICED.onnx PERIODIC.onnx [SECONDS]. The models take float32 inputs of fixed shapes.
#include <fmt/format.h>

#include <chrono>
#include <ctime>
#include <kiln/kiln.hpp>
#include <map>
#include <numeric>
#include <random>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Samples = std::vector<double>;

double milliseconds(clockid_t clock, const auto& action) {
  timespec start{};
  timespec end{};
  clock_gettime(clock, &start);
  action();
  clock_gettime(clock, &end);
  return static_cast<double>(end.tv_sec - start.tv_sec) * 1e3 + static_cast<double>(end.tv_nsec - start.tv_nsec) / 1e6;
}

// Of all the process's threads.
double cpu_milliseconds(const auto& action) { return milliseconds(CLOCK_PROCESS_CPUTIME_ID, action); }

double quantile(Samples samples, double share) {
  std::ranges::sort(samples);
  return samples[static_cast<size_t>(share * static_cast<double>(samples.size() - 1))];
}

// A prepared context with random inputs, and memory for its outputs.
struct Subject {
  Subject(const std::string& path, int threads) : model(kiln::Runtime("cpu", threads), path), context(model) {
    std::minstd_rand random;
    for (const kiln_value_info& info : model.inputs()) {
      const std::span<const int64_t> shape = kiln::shape_of(info);
      auto& values = memory.emplace_back(std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
      std::ranges::generate(values, [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
      inputs.push_back(kiln::tensor(values, shape));
    }
    context.prepare(inputs);
    results = context.run(inputs);
    for (const kiln::Output& result : results) outputs.push_back(result.tensor);
  }

  void run() { context.run(inputs, outputs); }

  std::string bits() const {
    std::string all;
    for (const kiln_tensor& output : outputs) all.append(static_cast<const char*>(output.data), output.size);
    return all;
  }

  // Tells how long each step took.
  void run_in_slices(std::chrono::microseconds budget, int32_t flags, clockid_t clock, const auto& after_step) {
    context.begin(inputs, outputs, flags);
    bool finished = false;
    const auto step = [&] { finished = context.step(budget); };
    while (true) {
      after_step(milliseconds(clock, step));
      if (finished) return;
    }
  }

  kiln::Model model;
  kiln::Context context;
  std::vector<std::vector<float>> memory;
  std::vector<kiln_tensor> inputs;
  std::vector<kiln::Output> results;
  std::vector<kiln_tensor> outputs;
};

void show_slices(const std::string& path, int threads, clockid_t clock, Clock::duration duration) {
  Subject subject(path, threads);
  const std::string expected = subject.bits();
  Samples whole, sliced, overshoots;
  for (const Clock::time_point end = Clock::now() + duration; Clock::now() < end;) {
    whole.push_back(milliseconds(clock, [&] { subject.run(); }));
    for (const kiln_tensor& output : subject.outputs) std::fill_n(static_cast<char*>(output.data), output.size, 0);
    sliced.push_back(0);
    subject.run_in_slices(1ms, 0, clock, [&](double step) {
      sliced.back() += step;
      overshoots.push_back(std::max(step - 1, 0.0));
    });
    if (subject.bits() != expected) throw std::runtime_error("a run in slices gave other bits");
  }
  const double one_run = quantile(whole, 0.5);
  fmt::print("| {} | {} | {:.2f} | {:+.1f}% | {:.1f} | {:.3f} | {:.3f} | {:.3f} |\n", threads,
             clock == CLOCK_MONOTONIC ? "wall" : "CPU", one_run, 100 * (quantile(sliced, 0.5) / one_run - 1),
             static_cast<double>(overshoots.size()) / static_cast<double>(sliced.size()), quantile(overshoots, 0.5),
             quantile(overshoots, 0.99), quantile(overshoots, 1));
}

// With no budget, each step is one task. Each counts with its shortest time in some runs.
void show_longest_tasks(const std::string& path) {
  constexpr int kRuns = 5;
  constexpr size_t kShown = 8;
  Subject subject(path, 1);
  std::vector<std::pair<double, std::string>> tasks;
  for (int run = 0; run < kRuns; ++run) {
    size_t task = 0;
    subject.run_in_slices(0us, KILN_RUN_PROFILE, CLOCK_MONOTONIC, [&](double step) {
      if (task == tasks.size()) {
        std::vector<kiln_kernel_profile> begun = subject.context.profile();
        std::erase_if(begun, [](const kiln_kernel_profile& kernel) { return kernel.launches == 0; });
        tasks.emplace_back(step, begun.back().name);
      }
      tasks[task].first = std::min(tasks[task].first, step);
      ++task;
    });
  }
  std::ranges::sort(tasks, std::greater());
  std::map<std::string, double> shown;
  for (const auto& [time, kernel] : tasks) {
    if (shown.size() < kShown && shown.emplace(kernel, time).second) fmt::print("| {} | {:.3f} |\n", kernel, time);
  }
}

// Runs that follow each other at once leave no thread idle, so their CPU time is the work.
void show_frames(const std::string& path, int threads, Clock::duration duration) {
  constexpr Clock::duration kFrame = Clock::duration(1s) / 60;
  const auto frames = static_cast<double>(duration / kFrame);
  Subject subject(path, threads);
  const double back_to_back = cpu_milliseconds([&] {
    for (int frame = 0; frame < frames; ++frame) subject.run();
  });
  double in_runs = 0;
  const double paced = cpu_milliseconds([&] {
    const Clock::time_point start = Clock::now();
    for (int frame = 1; frame <= frames; ++frame) {
      in_runs += cpu_milliseconds([&] { subject.run(); });
      std::this_thread::sleep_until(start + frame * kFrame);
    }
  });
  fmt::print("| {} | {:.3f} | {:.3f} | {:+.1f}% | {:.3f} |\n", threads, back_to_back / frames, paced / frames,
             100 * (paced / back_to_back - 1), (paced - in_runs) / frames);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 3) throw std::runtime_error("usage: frame_bench SLICED.onnx PERIODIC.onnx [SECONDS]");
  const std::chrono::seconds duration(count > 3 ? std::max(std::stoi(arguments[3]), 1) : 5);
  std::vector<int> thread_counts{1};
  if (const int most = kiln::Runtime().threads(); most > 1) thread_counts.push_back(most);

  fmt::print("{} in slices of 1 ms, with the same bits. Times are in ms.\n\n", arguments[1]);
  fmt::print(
      "| Threads | Clock | One run | In slices | Slices | Median overshoot | 99% | Worst "
      "|\n|---|---|---|---|---|---|---|---|\n");
  for (const int threads : thread_counts) show_slices(arguments[1], threads, CLOCK_MONOTONIC, duration);
  // This leaves out the time for which other processes had the core.
  show_slices(arguments[1], 1, CLOCK_THREAD_CPUTIME_ID, duration);

  fmt::print("\n| Kernel | Longest task |\n|---|---|\n");
  show_longest_tasks(arguments[1]);

  fmt::print("\n{}: the process's CPU time for each run, in ms.\n\n", arguments[2]);
  fmt::print("| Threads | Back to back | At 60 a second | More by | Of which between runs |\n|---|---|---|---|---|\n");
  for (const int threads : thread_counts) show_frames(arguments[2], threads, duration);
} catch (const std::exception& error) {
  fmt::print(stderr, "frame_bench: {}\n", error.what());
  return 1;
}
