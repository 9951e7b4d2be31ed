#include "tests/abi/host.h"
#include "tests/abi/models.h"

namespace kiln::test {
namespace {

Ints work_done(const kiln_stats& stats) {
  return {stats.plans_built, stats.kernels_compiled, stats.compile_nanoseconds};
}

// y = relu(reshape(relu(x), shape)), where the shape is an input.
OnnxModel reshape_by_input() {
  return {.inputs = {value_info("x", kFloat, {6}), value_info("shape", kInt64, {2})},
          .nodes = {node("Relu", {"x"}, {"a"}), node("Reshape", {"a", "shape"}, {"b"}), node("Relu", {"b"}, {"y"})},
          .outputs = {untyped("y")}};
}

TEST_CASE_FIXTURE(Host, "only the first call compiles") {
  const Model model = load(biased_relu());
  const Context context = make_context(model);
  CHECK(work_done(stats(model)) == Ints{0, 0, 0});

  CHECK(run(context, {view(Floats{1, 5}, {1, 2})}) == Floats{2, 4});
  const kiln_stats first = stats(model);
  CHECK(first.plans_built == 1);
  CHECK(first.kernels_compiled == 1);
  CHECK(first.compile_nanoseconds > 0);
  CHECK(first.cpu_fallback_kernels == 0);

  CHECK(run(context, {view(Floats{2, 0}, {1, 2})}) == Floats{3, 0});
  CHECK(run(make_context(model), {view(Floats{0, 2}, {1, 2})}) == Floats{1, 1});
  CHECK(work_done(stats(model)) == work_done(first));
}

TEST_CASE_FIXTURE(Host, "a new shape works, and going back to an old one compiles nothing") {
  const Model model = load(biased_relu());
  const Context context = make_context(model);
  const auto run_every_shape = [&] {
    CHECK(run(context, {view(Floats{1, 5}, {1, 2})}) == Floats{2, 4});
    CHECK(run(context, {view(Floats{1, 5, -3, 0, 2, 2}, {3, 2})}) == Floats{2, 4, 0, 0, 3, 1});
    CHECK(run(context, {view(Floats{}, {0, 2})}).empty());
  };
  run_every_shape();
  const kiln_stats before = stats(model);
  run_every_shape();
  CHECK(work_done(stats(model)) == work_done(before));
}

TEST_CASE_FIXTURE(Host, "a run after prepare compiles nothing") {
  const Model model = load(perceptron());
  prepare(model, {describe(KILN_FLOAT32, {3, kWidth})});
  const kiln_stats prepared = stats(model);
  CHECK(prepared.kernels_compiled > 0);
  run(make_context(model), {view(noise(3 * kWidth, 0), {3, kWidth})});
  CHECK(work_done(stats(model)) == work_done(prepared));
}

TEST_CASE_FIXTURE(Host, "prepare goes past a shape that an input decides only if given its data") {
  const Floats x = {1, -2, 3, -4, 5, -6};
  const Ints shape = {3, 2};
  const Model model = load(reshape_by_input());
  const auto run_compiles = [&] {
    const kiln_stats before = stats(model);
    CHECK(run(make_context(model), {view(x, {6}), view(shape, {2})}) == Floats{1, 0, 3, 0, 5, 0});
    return work_done(stats(model)) != work_done(before);
  };
  SUBCASE("with data") {
    prepare(model, {describe(KILN_FLOAT32, {6}), view(shape, {2})});
    CHECK_FALSE(run_compiles());
  }
  SUBCASE("without data") {
    prepare(model, {describe(KILN_FLOAT32, {6}), describe(KILN_INT64, {2})});
    CHECK(run_compiles());
  }
}

TEST_CASE_FIXTURE(Host, "prepare refuses an input that a run would refuse") {
  const Model model = load(biased_relu());
  const kiln_tensor input = describe(KILN_INT64, {1, 2});
  check_failure(attempt(kiln_model_prepare, model.get(), &input, 1), KILN_INVALID_ARGUMENT,
                {"features", "int64", "float32"});
}

TEST_CASE_FIXTURE(Host, "models of one runtime share identical kernels but not weights") {
  const Floats x = {1, 5};
  const Runtime runtime = make_runtime();
  const Model first = load(biased_relu({1, -1}), runtime);
  const Model second = load(biased_relu({10, 20}), runtime);
  const Model elsewhere = load(biased_relu({1, -1}));
  CHECK(run(make_context(first), {view(x, {1, 2})}) == Floats{2, 4});
  CHECK(run(make_context(second), {view(x, {1, 2})}) == Floats{11, 25});
  CHECK(run(make_context(elsewhere), {view(x, {1, 2})}) == Floats{2, 4});
  CHECK(stats(second).plans_built == 1);
  CHECK(stats(second).kernels_compiled == 0);
  CHECK(stats(elsewhere).kernels_compiled == stats(first).kernels_compiled);
}

}  // namespace
}  // namespace kiln::test
