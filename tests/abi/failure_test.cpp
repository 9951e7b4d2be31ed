#include "tests/abi/host.h"
#include "tests/abi/models.h"

namespace kiln::test {
namespace {

// After each refusal, the same context must still give right answers.
struct Refusals : Host {
  const Floats x = {1, 5, -3, 0};
  const Context context = make_context(load(biased_relu()));

  void check_refused(const Tensors& inputs, std::initializer_list<std::string_view> phrases,
                     const kiln_tensor& output = blank<kiln_tensor>()) const {
    // The second round meets the path of a cached call.
    for (int round = 0; round < 2; ++round) {
      check_failure(try_run(context, inputs, output), KILN_INVALID_ARGUMENT, phrases);
      CHECK(run(context, {view(x, {2, 2})}) == Floats{2, 4, 0, 0});
    }
  }

  kiln_tensor input_with(const auto& change) const {
    kiln_tensor input = view(x, {2, 2});
    change(input);
    return input;
  }
};

TEST_CASE_FIXTURE(Refusals, "an input of the wrong dtype, rank or size is refused by name") {
  check_refused({view(Ints{1, 2, 3, 4}, {2, 2})}, {"features", "int64", "float32"});
  check_refused({view(x, {4})}, {"features", "[4]"});
  check_refused({view(x, {1, 4})}, {"features", "[1, 4]", "2"});
}

TEST_CASE_FIXTURE(Refusals, "a tensor that describes impossible memory is refused") {
  check_refused({input_with([](kiln_tensor& t) { t.size -= 1; })}, {"features", "15", "16"});
  check_refused({input_with([](kiln_tensor& t) { t.data = nullptr; })}, {"features"});
  check_refused({input_with([](kiln_tensor& t) { t.data = static_cast<char*>(t.data) + 1; })}, {"features", "aligned"});
  check_refused({input_with([](kiln_tensor& t) { t.memory = 7; })}, {"features", "7"});
  check_refused({input_with([](kiln_tensor& t) { t.dtype = 99; })}, {"features", "99"});
  check_refused({input_with([](kiln_tensor& t) { t.rank = -1; })}, {"features", "-1"});
  check_refused({input_with([](kiln_tensor& t) { t.rank = KILN_MAX_RANK + 1; })}, {"features", "13"});
  check_refused({input_with([](kiln_tensor& t) { t.shape[0] = -2; })}, {"features", "-2"});
  check_refused({input_with([](kiln_tensor& t) { t.shape[0] = int64_t{1} << 62; })}, {"features"});
  check_refused({input_with([](kiln_tensor& t) { t.struct_size = 0; })}, {"struct_size"});
}

TEST_CASE_FIXTURE(Refusals, "a run needs all inputs and all outputs") {
  const kiln_tensor input = view(x, {2, 2});
  check_refused({}, {"input"});
  check_refused({input, input}, {"input"});
  Tensors outputs(2, blank<kiln_tensor>());
  for (const size_t count : {0, 2}) {
    check_failure(attempt(kiln_run, context.get(), &input, 1, outputs.data(), count, 0), KILN_INVALID_ARGUMENT,
                  {"output"});
  }
}

TEST_CASE_FIXTURE(Refusals, "an output buffer that is too small is refused and not overrun") {
  Floats y(4, 99);
  kiln_tensor output = into(y);
  output.size = 3 * sizeof(float);
  check_refused({view(x, {2, 2})}, {"\"y\"", "12", "16"}, output);
  CHECK(y[3] == 99);
}

TEST_CASE_FIXTURE(Host, "sizes that an op cannot combine are refused with the node and the shapes") {
  const Context context =
      make_context(load({.inputs = {value_info("a", kFloat, {1, "k"}), value_info("b", kFloat, {"j", 1})},
                         .nodes = {node("MatMul", {"a", "b"}, {"y"}).text(kNodeName, "projection")},
                         .outputs = {untyped("y")}}));
  const Floats data = {1, 2, 3};
  check_failure(try_run(context, {view(data, {1, 3}), view(data, {2, 1})}), KILN_INVALID_ARGUMENT,
                {"projection", "MatMul", "[1, 3]", "[2, 1]"});
  CHECK(run(context, {view(data, {1, 3}), view(data, {3, 1})}) == Floats{14});
}

TEST_CASE_FIXTURE(Host, "a Gather index out of range is an error that names the node") {
  const Context context = make_context(load(table_lookup()));
  for (const int64_t index : Ints{3, -4, int64_t{1} << 32, INT64_MAX, INT64_MIN}) {
    CAPTURE(index);
    check_failure(try_run(context, {view(Ints{0, index}, {2})}), KILN_OUT_OF_RANGE, {"embedding"});
    CHECK(run(context, {view(Ints{2, -3}, {2})}) == Floats{20, 21, 0, 1});
  }
}

TEST_CASE_FIXTURE(Host, "a caller need not ask for the error") {
  const Context context = make_context(load(table_lookup()));
  Ints ids = {1};
  Floats y(2);
  const kiln_tensor input = view(ids, {1});
  kiln_tensor output = into(y);
  CHECK(kiln_run(context.get(), &input, 1, &output, 1, 0, nullptr) == KILN_OK);
  ids[0] = 3;
  CHECK(kiln_run(context.get(), &input, 1, &output, 1, 0, nullptr) == KILN_OUT_OF_RANGE);
}

}  // namespace
}  // namespace kiln::test
