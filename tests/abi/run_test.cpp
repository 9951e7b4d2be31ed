#include <array>
#include <cmath>

#include "tests/abi/host.h"
#include "tests/abi/models.h"

namespace kiln::test {
namespace {

TEST_CASE_FIXTURE(Host, "a perceptron agrees with a reference in double precision") {
  const Floats x = noise(5 * kWidth, 0);
  const Floats actual = run(make_context(load(perceptron())), {view(x, {5, kWidth})});
  const Floats expected = perceptron_reference(x);
  REQUIRE(actual.size() == expected.size());
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    error = std::hypot(error, actual[i] - expected[i]);
    norm = std::hypot(norm, expected[i]);
  }
  CHECK(error <= 1e-5 * norm);
}

TEST_CASE_FIXTURE(Host, "an output is written into the host's memory and nowhere beyond") {
  const Context context = make_context(load(biased_relu()));
  const Floats x = {1, 5, -3, 0};
  const kiln_tensor input = view(x, {2, 2});
  Floats y(6, 99);
  kiln_tensor output = into(y);
  must(kiln_run, context.get(), &input, 1, &output, 1, 0);
  CHECK(y == Floats{2, 4, 0, 0, 99, 99});
  CHECK(x == Floats{1, 5, -3, 0});
  CHECK(output.data == y.data());
  CHECK(output.buffer == nullptr);
  CHECK(output.dtype == KILN_FLOAT32);
  CHECK(shape_of(output) == Ints{2, 2});
}

TEST_CASE_FIXTURE(Host, "an output that kiln allocates survives later runs") {
  const Context context = make_context(load(biased_relu()));
  const Floats x = {1, 5};
  const kiln_tensor input = view(x, {1, 2});
  auto output = blank<kiln_tensor>();
  must(kiln_run, context.get(), &input, 1, &output, 1, 0);
  const Handle<kiln_buffer> buffer(output.buffer, kiln_buffer_release);
  CHECK(buffer != nullptr);
  CHECK(output.size == 2 * sizeof(float));
  CHECK(shape_of(output) == Ints{1, 2});

  CHECK(run(context, {view(Floats{7, 7}, {1, 2})}) == Floats{8, 6});
  CHECK(floats_of(output) == Floats{2, 4});
}

TEST_CASE_FIXTURE(Host, "outputs come in the model's order, and none aliases an input or a weight") {
  OnnxModel onnx = biased_relu();
  onnx.outputs = {untyped("y"), untyped("features"), untyped("bias"), untyped("y")};
  const Context context = make_context(load(onnx));
  for (int round = 0; round < 2; ++round) {
    Floats x = {1, 5};
    Floats y(2);
    const kiln_tensor input = view(x, {1, 2});
    Tensors outputs = {into(y), blank<kiln_tensor>(), blank<kiln_tensor>(), blank<kiln_tensor>()};
    must(kiln_run, context.get(), &input, 1, outputs.data(), outputs.size(), 0);
    x[0] = 99;
    CHECK(y == Floats{2, 4});
    CHECK(floats_of(outputs[1]) == Floats{1, 5});
    CHECK(floats_of(outputs[2]) == Floats{1, -1});
    CHECK(floats_of(outputs[3]) == Floats{2, 4});
    for (const kiln_tensor& output : outputs) {
      *static_cast<float*>(output.data) = 99;
      kiln_buffer_release(output.buffer);
    }
  }
}

TEST_CASE_FIXTURE(Host, "tensors need only the alignment of their elements, and on the CPU either kind of memory") {
  const Context context = make_context(load(biased_relu({0, 0})));
  constexpr int64_t kRows = 100;
  alignas(64) std::array<float, 2 * kRows + 1> x{};
  alignas(64) std::array<float, 2 * kRows + 1> y{};
  x.fill(3);
  for (const int32_t memory : {KILN_MEMORY_HOST, KILN_MEMORY_DEVICE}) {
    kiln_tensor input = describe(KILN_FLOAT32, {kRows, 2});
    auto output = blank<kiln_tensor>();
    input.data = &x[1];
    output.data = &y[1];
    input.size = output.size = 2 * kRows * sizeof(float);
    input.memory = output.memory = memory;
    y.fill(0);
    must(kiln_run, context.get(), &input, 1, &output, 1, 0);
    CHECK(floats_of(output) == Floats(2 * kRows, 3));
  }
}

TEST_CASE_FIXTURE(Host, "arrays of structs from a newer header are read at their own stride") {
  struct Newer {
    kiln_tensor tensor;
    int64_t addition = 0;
  };
  const Context context =
      make_context(load({.inputs = {value_info("a", kFloat, {1}), value_info("b", kFloat, {1})},
                         .nodes = {node("Add", {"a", "b"}, {"sum"}), node("Sub", {"a", "b"}, {"difference"})},
                         .outputs = {untyped("sum"), untyped("difference")}}));
  const Floats a = {5};
  const Floats b = {3};
  Floats sum(1);
  Floats difference(1);
  std::array inputs = {Newer{view(a, {1})}, Newer{view(b, {1})}};
  std::array outputs = {Newer{into(sum)}, Newer{into(difference)}};
  for (Newer& newer : inputs) newer.tensor.struct_size = sizeof(Newer);
  for (Newer& newer : outputs) newer.tensor.struct_size = sizeof(Newer);
  must(kiln_run, context.get(), &inputs[0].tensor, 2, &outputs[0].tensor, 2, 0);
  CHECK(Floats{sum[0], difference[0]} == Floats{8, 2});
  CHECK(outputs[0].tensor.struct_size == sizeof(Newer));
}

}  // namespace
}  // namespace kiln::test
