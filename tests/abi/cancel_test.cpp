#include <chrono>
#include <thread>

#include "tests/abi/host.h"
#include "tests/abi/models.h"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;

class CancellingHost : public Host {
 public:
  kiln_status run_and_cancel(const Context& context, const Tensors& inputs) const {
    const std::jthread canceller([&] {
      std::this_thread::sleep_for(100ms);
      kiln_context_cancel(context.get());
    });
    return try_run(context, inputs).status;
  }
};

TEST_CASE_FIXTURE(Host, "a cancelled context refuses runs until it is resumed, and others go on") {
  const Model model = load(biased_relu());
  const Context context = make_context(model);
  const Floats x = {1, 5};
  kiln_context_cancel(context.get());
  kiln_context_cancel(context.get());
  CHECK(try_run(context, {view(x, {1, 2})}).status == KILN_CANCELLED);
  CHECK(try_run(context, {view(x, {1, 2})}).message == "the run was cancelled");
  CHECK(stats(model).plans_built == 0);
  CHECK(run(make_context(model), {view(x, {1, 2})}) == Floats{2, 4});

  kiln_context_resume(context.get());
  CHECK(run(context, {view(x, {1, 2})}) == Floats{2, 4});
  kiln_context_cancel(nullptr);
  kiln_context_resume(nullptr);
}

TEST_CASE_FIXTURE(CancellingHost, "another thread cancels an endless loop") {
  const Context context = make_context(load(counting_loop()));
  const Floats x = {2};
  CHECK(run(context, {view(Ints{3}, {}), view(x, {1})}) == Floats{5});
  CHECK(run_and_cancel(context, {view(Ints{INT64_MAX}, {}), view(x, {1})}) == KILN_CANCELLED);
  kiln_context_resume(context.get());
  CHECK(run(context, {view(Ints{4}, {}), view(x, {1})}) == Floats{6});
}

TEST_CASE_FIXTURE(CancellingHost, "another thread cancels within a long kernel") {
  constexpr int64_t kSize = 500'000;
  const Floats x(kSize);
  const Tensors inputs = {view(x, {kSize, 1}), view(x, {kSize})};
  for (const int threads : {1, 2}) {
    const Model model = load(farthest(), make_runtime(threads));
    prepare(model, inputs);
    REQUIRE(stats(model).kernels_compiled == 1);
    const Context context = make_context(model);
    CHECK(run_and_cancel(context, inputs) == KILN_CANCELLED);
    kiln_context_resume(context.get());
    CHECK(run(context, {view(Floats{1, 8}, {2, 1}), view(Floats{2, 5}, {2})}) == Floats{4, 6});
  }
}

TEST_CASE_FIXTURE(Host, "a run that succeeds amid cancelling and resuming has whole results") {
  constexpr int64_t kSize = 1 << 14;
  const Floats a(kSize, 3);
  const Floats b(kSize, 1);
  const Context context = make_context(load(farthest(), make_runtime(2)));
  const std::jthread flicker([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      kiln_context_cancel(context.get());
      std::this_thread::sleep_for(100us);
      kiln_context_resume(context.get());
      std::this_thread::sleep_for(10ms);
    }
  });
  for (int round = 0; round < 30; ++round) {
    Floats y(kSize);
    const kiln_status status = try_run(context, {view(a, {kSize, 1}), view(b, {kSize})}, into(y)).status;
    CHECK((status == KILN_CANCELLED || (status == KILN_OK && y == Floats(kSize, 2))));
  }
}

}  // namespace
}  // namespace kiln::test
