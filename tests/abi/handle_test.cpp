#include <algorithm>
#include <array>
#include <functional>
#include <thread>

#include "tests/abi/host.h"
#include "tests/abi/models.h"

namespace kiln::test {
namespace {

TEST_CASE_FIXTURE(Host, "handles may be released in any order and on any thread") {
  const Floats x = {1, 5};
  std::array order = {0, 1, 2, 3};
  do {
    Runtime runtime = make_runtime(2);
    Model model = load(biased_relu(), runtime);
    Context context = make_context(model);
    const kiln_tensor input = view(x, {1, 2});
    auto output = blank<kiln_tensor>();
    must(kiln_run, context.get(), &input, 1, &output, 1, 0);
    Handle<kiln_buffer> buffer(output.buffer, kiln_buffer_release);

    const std::array<std::function<void()>, 4> releases = {[&] { runtime.reset(); }, [&] { model.reset(); },
                                                           [&] { context.reset(); }, [&] { buffer.reset(); }};
    for (const int next : order) {
      std::thread(releases[next]).join();
      if (runtime) CHECK(kiln_runtime_threads(runtime.get()) == 2);
      if (model) CHECK(run(make_context(model), {input}) == Floats{2, 4});
      if (context) CHECK(run(context, {view(Floats{0, 0, 3, 3}, {2, 2})}) == Floats{1, 0, 4, 2});
      if (buffer) CHECK(floats_of(output) == Floats{2, 4});
    }
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE_FIXTURE(Host, "each retain needs a release of its own") {
  const auto retain_and_release = [](auto retain, const auto& handle) {
    retain(handle.get());
    handle.get_deleter()(handle.get());
  };
  const Runtime runtime = make_runtime();
  retain_and_release(kiln_runtime_retain, runtime);
  const Model model = load(biased_relu(), runtime);
  retain_and_release(kiln_model_retain, model);
  const Context context = make_context(model);
  retain_and_release(kiln_context_retain, context);

  const Floats x = {1, 5};
  const kiln_tensor input = view(x, {1, 2});
  auto output = blank<kiln_tensor>();
  must(kiln_run, context.get(), &input, 1, &output, 1, 0);
  const Handle<kiln_buffer> buffer(output.buffer, kiln_buffer_release);
  retain_and_release(kiln_buffer_retain, buffer);
  CHECK(run(context, {view(Floats{7, 7}, {1, 2})}) == Floats{8, 6});
  CHECK(floats_of(output) == Floats{2, 4});
}

TEST_CASE_FIXTURE(Host, "functions that cannot fail accept null") {
  kiln_error_release(nullptr);
  kiln_buffer_release(nullptr);
  kiln_runtime_release(nullptr);
  kiln_model_release(nullptr);
  kiln_context_release(nullptr);
  CHECK(kiln_error_status(nullptr) == KILN_OK);
  CHECK(kiln_error_message(nullptr) == std::string());
  CHECK(kiln_runtime_threads(nullptr) == 0);
  CHECK(kiln_model_input_count(nullptr) == 0);
  CHECK(kiln_model_output_count(nullptr) == 0);
  CHECK(kiln_context_profile_count(nullptr) == 0);
}

TEST_CASE_FIXTURE(Host, "a null pointer where one is needed is an invalid argument") {
  const std::string bytes = biased_relu().bytes();
  const Runtime runtime = make_runtime();
  const Model model = load(biased_relu(), runtime);
  const Context context = make_context(model);
  const Floats x = {1, 5};
  const kiln_tensor input = view(x, {1, 2});
  run(context, {input}, KILN_RUN_PROFILE);

  kiln_model* new_model = nullptr;
  kiln_context* new_context = nullptr;
  size_t index = 0;
  Texts texts;
  auto info = blank<kiln_value_info>();
  auto totals = blank<kiln_stats>();
  auto output = blank<kiln_tensor>();
  auto profile = blank<kiln_kernel_profile>();
  const std::vector outcomes = {
      attempt(kiln_list_devices, nullptr, nullptr),
      attempt(kiln_runtime_create, nullptr, nullptr),
      attempt(kiln_model_load_file, nullptr, "m.onnx", &new_model),
      attempt(kiln_model_load_file, runtime.get(), nullptr, &new_model),
      attempt(kiln_model_load_file, runtime.get(), "m.onnx", nullptr),
      attempt(kiln_model_load_memory, nullptr, bytes.data(), bytes.size(), &new_model),
      attempt(kiln_model_load_memory, runtime.get(), nullptr, bytes.size(), &new_model),
      attempt(kiln_model_load_memory, runtime.get(), bytes.data(), bytes.size(), nullptr),
      attempt(kiln_model_input_info, nullptr, 0, &info),
      attempt(kiln_model_input_info, model.get(), 0, nullptr),
      attempt(kiln_model_output_info, nullptr, 0, &info),
      attempt(kiln_model_output_info, model.get(), 0, nullptr),
      attempt(kiln_model_find_input, nullptr, "features", &index),
      attempt(kiln_model_find_input, model.get(), nullptr, &index),
      attempt(kiln_model_find_input, model.get(), "features", nullptr),
      attempt(kiln_model_prepare, nullptr, &input, 1),
      attempt(kiln_model_prepare, model.get(), nullptr, 1),
      attempt(kiln_model_dump, nullptr, &input, 1, nullptr, "tir", collect_text, &texts),
      attempt(kiln_model_dump, model.get(), nullptr, 1, nullptr, "tir", collect_text, &texts),
      attempt(kiln_model_dump, model.get(), &input, 1, nullptr, nullptr, collect_text, &texts),
      attempt(kiln_model_dump, model.get(), &input, 1, nullptr, "tir", nullptr, &texts),
      attempt(kiln_model_stats, nullptr, &totals),
      attempt(kiln_model_stats, model.get(), nullptr),
      attempt(kiln_context_create, nullptr, &new_context),
      attempt(kiln_context_create, model.get(), nullptr),
      attempt(kiln_context_profile, nullptr, 0, &profile),
      attempt(kiln_context_profile, context.get(), 0, nullptr),
      attempt(kiln_run, nullptr, &input, 1, &output, 1, 0),
      attempt(kiln_run, context.get(), nullptr, 1, &output, 1, 0),
      attempt(kiln_run, context.get(), &input, 1, nullptr, 1, 0),
  };
  for (size_t call = 0; call < outcomes.size(); ++call) {
    CAPTURE(call);
    check_failure(outcomes[call], KILN_INVALID_ARGUMENT, {"null"});
  }
  CHECK(run(context, {input}) == Floats{2, 4});
}

}  // namespace
}  // namespace kiln::test
