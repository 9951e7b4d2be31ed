// Has the host's allocator refuse its Nth request, for every N.
#include <functional>

#include "tests/abi/models.h"
#include "tests/abi/test_heap.h"
#include "tests/support/scratch_folder.h"

namespace kiln::test {
namespace {

class FailingHost : public Host {
 public:
  // The call must fail if it meets the refusal, and then work when it is made again.
  template <class Function, class... Args>
  void persist(Function function, Args... args) {
    const bool may_be_refused = heap.requests < heap.refused_request;
    const Outcome<kiln_status> outcome = attempt(function, args...);
    const bool was_refused = may_be_refused && heap.requests >= heap.refused_request;
    REQUIRE_MESSAGE(outcome.status == (was_refused ? KILN_OUT_OF_MEMORY : KILN_OK), outcome.message);
    if (was_refused) must(function, args...);
  }

  // Repeats a model's whole life until one passes without a refusal, and returns how many had one.
  int refuse_each_request(const OnnxModel& onnx, const char* device, const std::function<void(const Model&)>& use) {
    kiln_runtime_options options = heap.options(2);
    options.device = device;
    const Runtime runtime = make_runtime(options);
    const ScratchFolder folder;
    const std::string path = folder.write("model.onnx", onnx.bytes());
    // This one keeps the kernels compiled.
    const Model first = load(onnx, runtime);
    use(first);

    const size_t at_rest = heap.bytes;
    for (int n = 1;; ++n) {
      CAPTURE(n);
      heap.refused_request = heap.requests + n;
      kiln_model* model = nullptr;
      persist(kiln_model_load_file, runtime.get(), path.c_str(), &model);
      use(Model(model, kiln_model_release));
      CHECK(heap.bytes == at_rest);
      CHECK(memory_info(runtime).used == at_rest);
      if (heap.requests >= heap.refused_request) continue;
      heap.refused_request = 0;
      return n - 1;
    }
  }

  // Gives the first output.
  Floats persist_in_run(const Context& context, const Tensors& inputs) {
    Tensors outputs(kiln_context_output_count(context.get()), blank<kiln_tensor>());
    persist(kiln_run, context.get(), inputs.data(), inputs.size(), outputs.data(), outputs.size(), 0);
    const Floats first = floats_of(outputs[0]);
    for (const kiln_tensor& output : outputs) kiln_buffer_release(output.buffer);
    return first;
  }

  TestHeap heap;
};

TEST_CASE_FIXTURE(FailingHost, "any allocation may fail while a model is loaded, prepared and run") {
  const Floats x = noise(64 * kWidth, 3);
  const auto rows = [&](int64_t count) { return Tensors{view(x, {count, kWidth})}; };
  for (const char* device : {"cpu", "vulkan"}) {
    std::vector<Floats> expected;
    const int refusals = refuse_each_request(perceptron(), device, [&](const Model& model) {
      persist(kiln_model_prepare, model.get(), rows(8).data(), 1);
      const Context context = make_context(model);
      persist(kiln_context_prepare, context.get(), rows(8).data(), 1);
      const std::vector<Floats> results = {persist_in_run(context, rows(8)), persist_in_run(context, rows(64))};
      if (expected.empty()) expected = results;
      CHECK(results == expected);
    });
    CHECK(refusals >= 3);
  }
}

TEST_CASE_FIXTURE(FailingHost, "any allocation may fail in a loop") {
  const int refusals = refuse_each_request(counting_loop(), "cpu", [&](const Model& model) {
    CHECK(persist_in_run(make_context(model), {view(Ints{5}, {}), view(Floats{2}, {1})}) == Floats{7});
  });
  CHECK(refusals >= 5);
}

TEST_CASE_FIXTURE(FailingHost, "any allocation may fail while a state grows, and no step is lost or repeated") {
  const int refusals = refuse_each_request(growing_cache(), "cpu", [&](const Model& model) {
    const Context context = make_context(model);
    const Floats start = {1, 2};
    const kiln_tensor initial = view(start, {2, 1});
    persist_in_run(context, {initial, initial});
    persist(kiln_context_keep_state, context.get(), 0, 1, &initial, 0);
    for (const float step : {3.0F, 5.0F, 7.0F}) persist_in_run(context, {view(Floats{step, step + 1}, {2, 1})});
    auto state = blank<kiln_tensor>();
    persist(kiln_context_read_state, context.get(), 0, &state);
    const Handle<kiln_buffer> owner(state.buffer, kiln_buffer_release);
    CHECK(floats_of(state) == Floats{1, 3, 5, 7, 2, 4, 6, 8});
  });
  CHECK(refusals >= 8);
}

}  // namespace
}  // namespace kiln::test
