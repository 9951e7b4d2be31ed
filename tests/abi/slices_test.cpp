#include "tests/abi/host.h"
#include "tests/abi/models.h"

namespace kiln::test {
namespace {

class SlicingHost : public Host {
 public:
  void begin(const Context& context, const Tensors& inputs, kiln_tensor& output, int32_t flags = 0) const {
    must(kiln_run_begin, context.get(), inputs.data(), inputs.size(), &output, 1, flags);
  }

  bool step(const Context& context, int64_t microseconds) const {
    int32_t finished = -1;
    must(kiln_run_step, context.get(), microseconds, &finished);
    return finished != 0;
  }

  int steps_to_finish(const Context& context, int64_t microseconds) const {
    int steps = 1;
    while (!step(context, microseconds)) ++steps;
    return steps;
  }

  Outcome<kiln_status> try_step(const Context& context, int64_t microseconds = 0) const {
    int32_t finished = 0;
    return attempt(kiln_run_step, context.get(), microseconds, &finished);
  }

  static constexpr int64_t kBatch = 500;
  Floats x = noise(kBatch * kWidth, 3);
  Tensors batch = {view(x, {kBatch, kWidth})};
  Floats y = Floats(x.size());
  kiln_tensor output = into(y);
};

TEST_CASE_FIXTURE(SlicingHost, "slices of any length give the bits of a whole run") {
  for (const auto& [threads, device] : {std::pair(1, "cpu"), std::pair(3, "cpu"), std::pair(1, "vulkan")}) {
    const Context context = make_context(load(perceptron(), make_runtime(threads, device)));
    const Floats whole = run(context, batch);
    for (const int64_t microseconds : Ints{0, 30, 300, INT64_MAX}) {
      std::ranges::fill(y, -1.0F);
      begin(context, batch, output);
      const int steps = steps_to_finish(context, microseconds);
      CHECK(shape_of(output) == Ints{kBatch, kWidth});
      CHECK(y == whole);
      if (microseconds == 0) CHECK(steps > 1);
      if (microseconds == INT64_MAX) CHECK(steps == 1);
    }
  }
}

TEST_CASE_FIXTURE(SlicingHost, "a run stops inside a kernel, and its profile counts that kernel once") {
  constexpr int64_t kSize = 4096;
  const Floats a(kSize, 3);
  const Floats b(kSize, 1);
  const Context context = make_context(load(farthest()));
  auto result = blank<kiln_tensor>();
  begin(context, {view(a, {kSize, 1}), view(b, {kSize})}, result, KILN_RUN_PROFILE);
  CHECK_FALSE(step(context, 0));
  CHECK_FALSE(step(context, 0));
  CHECK(result.buffer == nullptr);
  CHECK(step(context, INT64_MAX));
  const Handle<kiln_buffer> owner(result.buffer, kiln_buffer_release);
  CHECK(floats_of(result) == Floats(kSize, 2));

  auto profile = blank<kiln_kernel_profile>();
  REQUIRE(kiln_context_profile_count(context.get()) == 1);
  must(kiln_context_profile, context.get(), 0, &profile);
  CHECK(profile.launches == 1);
}

TEST_CASE_FIXTURE(SlicingHost, "a loop goes on from step to step, and an endless one can be abandoned") {
  const Context context = make_context(load(counting_loop()));
  const Floats start = {2};
  const Ints few = {40};
  const Ints endless = {INT64_MAX};
  begin(context, {view(endless, {}), view(start, {1})}, output);
  for (int i = 0; i < 20; ++i) CHECK_FALSE(step(context, 100));
  kiln_run_abandon(context.get());

  begin(context, {view(few, {}), view(start, {1})}, output);
  CHECK(steps_to_finish(context, 0) >= 40);
  CHECK(y[0] == 42);
}

TEST_CASE_FIXTURE(SlicingHost, "an abandoned run gives back its outputs, and the next starts afresh") {
  const Runtime runtime = make_runtime();
  const Context context = make_context(load(perceptron(), runtime));
  const Floats whole = run(context, batch);
  const size_t at_rest = memory_info(runtime).used;

  auto allocated = blank<kiln_tensor>();
  begin(context, batch, allocated);
  CHECK_FALSE(step(context, 0));
  kiln_run_abandon(context.get());
  CHECK(allocated.buffer == nullptr);
  CHECK(memory_info(runtime).used == at_rest);
  check_failure(try_step(context), KILN_INVALID_ARGUMENT, {"no run to step"});

  begin(context, batch, output);
  CHECK_FALSE(step(context, 0));
  CHECK(run(context, batch) == whole);
  check_failure(try_step(context), KILN_INVALID_ARGUMENT, {"no run to step"});
  kiln_run_abandon(context.get());
  kiln_run_abandon(nullptr);
}

TEST_CASE_FIXTURE(SlicingHost, "a step reports what a run would, and that ends the run") {
  const Context context = make_context(load(table_lookup()));
  const Ints ids = {7};
  begin(context, {view(ids, {1})}, output, KILN_RUN_NO_COMPILE);
  check_failure(try_step(context, -1), KILN_INVALID_ARGUMENT, {"negative"});
  CHECK(try_step(context).status == KILN_NOT_READY);

  begin(context, {view(ids, {1})}, output);
  check_failure(try_step(context), KILN_OUT_OF_RANGE, {"embedding"});
  CHECK(try_step(context).status == KILN_INVALID_ARGUMENT);

  begin(context, {view(ids, {1})}, output);
  kiln_context_cancel(context.get());
  CHECK(try_step(context).status == KILN_CANCELLED);
  kiln_context_resume(context.get());
  CHECK(run(context, {view(Ints{1}, {1})}) == Floats{10, 11});
}

}  // namespace
}  // namespace kiln::test
