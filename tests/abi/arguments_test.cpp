// Null and out-of-range arguments, for every function of kiln.h.
#include <array>
#include <limits>
#include <set>
#include <tuple>

#include "tests/abi/host.h"
#include "tests/abi/models.h"
#include "tests/abi/renderer.h"
#include "tests/support/scratch_folder.h"

extern "C" const kiln_compiled digits_model;

namespace kiln::test {
namespace {

void ignore_text(void* /*user*/, const char* /*name*/, const char* /*text*/, size_t /*size*/) {}

template <class Result, class... Parameters>
constexpr bool can_fail(Result (* /*function*/)(Parameters...)) {
  return (std::is_same_v<Parameters, kiln_error**> || ...);
}

template <class Result, class... Parameters>
Result call_with_zeros(Result (*function)(Parameters...)) {
  return function(Parameters{}...);
}

class Arguments : public Host {
 public:
  // Makes each pointer of a valid call null in turn, and then makes the call as it is. One that may be null is given
  // as nullptr.
  template <class Function, class... Args>
  void sweep(Function function, Args... args) {
    [&]<size_t... Position>(std::index_sequence<Position...>) {
      (refuses_null<Position>(function, std::tuple(args...)), ...);
    }(std::index_sequence_for<Args...>());
    must(function, args...);
    swept.insert(reinterpret_cast<void*>(function));
  }

  template <class Function, class... Args>
  void refuses(std::string_view phrase, Function function, Args... args) const {
    check_failure(attempt(function, args...), KILN_INVALID_ARGUMENT, {phrase});
  }

  void sweep_runtime();
  void sweep_model();
  void sweep_frames();
  void sweep_vulkan();
  void sweep_graph();
  void sweep_op();

  std::set<void*> swept;
  Runtime runtime = make_runtime();
  Model model = load(biased_relu(), runtime);
  Context context = make_context(model);
  Floats x = {1, 5};
  Floats y = {0, 0};
  kiln_tensor input = view(x, {1, 2});
  kiln_tensor output = into(y);
  kiln_value_info info = blank<kiln_value_info>();
  kiln_kernel_profile profile = blank<kiln_kernel_profile>();

 private:
  template <size_t Position, class Function, class Tuple>
  void refuses_null(Function function, Tuple args) const {
    if constexpr (std::is_pointer_v<std::tuple_element_t<Position, Tuple>>) {
      Dl_info symbol{};
      dladdr(reinterpret_cast<void*>(function), &symbol);
      INFO(std::string(symbol.dli_sname), ", argument ", Position);
      std::get<Position>(args) = nullptr;
      std::apply([&](auto... changed) { refuses("null", function, changed...); }, args);
    }
  }
};

void Arguments::sweep_runtime() {
  kiln_runtime* made = nullptr;
  auto device = blank<kiln_device_info>();
  auto cache = blank<kiln_cache_info>();
  sweep(kiln_list_devices, &ignore_text, nullptr);
  sweep(kiln_runtime_create, nullptr, &made);
  kiln_runtime_release(made);
  sweep(kiln_runtime_device_info, runtime.get(), &device);
  sweep(kiln_copy, runtime.get(), &input, &output);

  const ScratchFolder folder;
  auto options = blank<kiln_runtime_options>();
  options.cache_directory = folder.path().c_str();
  must(kiln_runtime_create, &options, &made);
  sweep(kiln_runtime_cache_info, made, &cache);
  CHECK(cache.directory == folder.path().string());
  sweep(kiln_runtime_clear_cache, made);
  kiln_runtime_release(made);
}

void Arguments::sweep_model() {
  const ScratchFolder folder;
  const std::string bytes = biased_relu().bytes();
  kiln_model* loaded = nullptr;
  sweep(kiln_model_load_file, runtime.get(), folder.write("m.onnx", bytes).c_str(), &loaded);
  kiln_model_release(loaded);
  sweep(kiln_model_load_memory, runtime.get(), bytes.data(), bytes.size(), &loaded);
  kiln_model_release(loaded);
  sweep(kiln_model_load_with_reader, runtime.get(), bytes.data(), bytes.size(), nullptr, nullptr, &loaded);
  kiln_model_release(loaded);
  sweep(kiln_survey_file, runtime.get(), (folder.path() / "m.onnx").c_str(), &ignore_text, nullptr);

  size_t index = 0;
  auto totals = blank<kiln_stats>();
  const kiln_dynamic_axis batch{sizeof batch, 0, 0, 1, 8};
  sweep(kiln_model_input_info, model.get(), 0, &info);
  sweep(kiln_model_output_info, model.get(), 0, &info);
  sweep(kiln_model_find_input, model.get(), "features", &index);
  sweep(kiln_model_prepare, model.get(), &input, 1);
  sweep(kiln_model_prepare_dynamic, model.get(), &input, 1, &batch, 1);
  sweep(kiln_model_dump, model.get(), &input, 1, nullptr, "tir", &ignore_text, nullptr);
  sweep(kiln_model_compile, model.get(), &input, 1, &batch, 1, nullptr, &ignore_text, nullptr);
  sweep(kiln_model_load_compiled, runtime.get(), &digits_model, &loaded);
  kiln_model_release(loaded);
  sweep(kiln_model_stats, model.get(), &totals);

  kiln_context* made = nullptr;
  sweep(kiln_context_create, model.get(), &made);
  kiln_context_release(made);
  sweep(kiln_context_set_stream, context.get(), nullptr);
  sweep(kiln_run, context.get(), &input, 1, &output, 1, KILN_RUN_PROFILE);
  sweep(kiln_context_profile, context.get(), 0, &profile);
  CHECK(y == Floats{2, 4});
}

void Arguments::sweep_frames() {
  auto memory = blank<kiln_memory_info>();
  auto needs = blank<kiln_needs>();
  int32_t finished = 0;
  const Context own = make_context(model);
  sweep(kiln_runtime_memory_info, runtime.get(), &memory);
  sweep(kiln_model_needs, model.get(), &input, 1, nullptr, 0, &needs);
  sweep(kiln_context_prepare, own.get(), &input, 1);
  sweep(kiln_run_begin, own.get(), &input, 1, &output, 1, 0);
  sweep(kiln_run_step, own.get(), 0, &finished);
  sweep(kiln_context_keep_state, own.get(), 0, 0, &input, 0);
  sweep(kiln_context_read_state, own.get(), 0, &output);
}

void Arguments::sweep_vulkan() {
  Renderer renderer(*this);
  const Runtime lent = renderer.make_runtime();
  const Renderer::Buffer buffer = renderer.make_buffer();
  auto wrapped = blank<kiln_tensor>();
  kiln_vulkan_pass* pass = nullptr;
  sweep(kiln_vulkan_query_needs, &renderer.device, &renderer.needs);
  sweep(kiln_vulkan_wrap_buffer, lent.get(), buffer.number(), buffer.usage, 0, 8, &wrapped);
  sweep(kiln_vulkan_pass_create, load(biased_relu(), lent).get(), &input, 1, &wrapped, 1, nullptr, 0, &pass);
  renderer.submit([&](VkCommandBuffer commands) { sweep(kiln_vulkan_pass_record, pass, commands); });
  renderer.finish();
  sweep(kiln_vulkan_pass_check, pass);
  kiln_vulkan_pass_release(pass);
  kiln_buffer_release(wrapped.buffer);
}

void Arguments::sweep_graph() {
  kiln_graph* graph = nullptr;
  kiln_model* built = nullptr;
  kiln_value value = 0;
  kiln_value result = 0;
  const kiln_value_info vector{sizeof vector, "x", KILN_FLOAT32, 1, {-1}, {"n"}};
  const kiln_attribute alpha{sizeof alpha, "alpha", x.data(), 0, KILN_ATTRIBUTE_FLOAT};
  sweep(kiln_graph_create, 0, &graph);
  sweep(kiln_graph_add_constant, graph, &input, &value);
  sweep(kiln_graph_add_input, graph, &vector, &value);
  sweep(kiln_graph_declare_dimension, graph, "n", 2, 4, 3);
  sweep(kiln_graph_add_node, graph, "Elu", &value, 1, &alpha, 1, &result, 1);
  sweep(kiln_graph_add_output, graph, "y", result);
  sweep(kiln_model_build, runtime.get(), graph, &built);
  kiln_model_release(built);
  kiln_graph_release(graph);
}

void Arguments::sweep_op() {
  kiln_op* op = nullptr;
  kiln_term tensor = 0;
  kiln_term size = 0;
  kiln_term i = 0;
  kiln_term term = 0;
  const double half = 0.5;
  sweep(kiln_op_create, &op);
  sweep(kiln_op_integer, op, 1, &term);
  sweep(kiln_op_real, op, &half, &term);
  sweep(kiln_op_attribute, op, "scale", KILN_FLOAT32, term, &term);
  sweep(kiln_op_add_input, op, KILN_FLOAT32, 1, &tensor);
  sweep(kiln_op_size, op, tensor, 0, &size);
  sweep(kiln_op_apply, op, "eq", std::array{size, size}.data(), 2, &term);
  sweep(kiln_op_require, op, term, "never");
  sweep(kiln_op_axis, op, size, &i);
  sweep(kiln_op_element, op, tensor, &i, 1, &term);
  sweep(kiln_op_cast, op, KILN_FLOAT64, term, &term);
  sweep(kiln_op_reduce, op, "sum", &i, 1, term, &term);
  must(kiln_op_axis, op, size, &i);
  sweep(kiln_op_tensor, op, &i, 1, term, &tensor);
  sweep(kiln_op_add_output, op, tensor);
  sweep(kiln_runtime_register_op, runtime.get(), "Total", op);
  kiln_op_release(op);
}

TEST_CASE_FIXTURE(Arguments, "every function that can fail refuses a null for each pointer that it needs") {
  sweep_runtime();
  sweep_model();
  sweep_frames();
  sweep_vulkan();
  sweep_graph();
  sweep_op();
#define KILN_CHECK(name) CHECK_MESSAGE(swept.contains(symbol("kiln_" #name)) == can_fail(kiln_##name), #name);
  KILN_FOR_EACH_FUNCTION(KILN_CHECK)
#undef KILN_CHECK
}

TEST_CASE_FIXTURE(Host, "every function survives arguments that are all zero, and those that can fail do") {
  const auto check = [](auto function, const std::string& name) {
    if constexpr (can_fail(decltype(function){})) {
      CHECK_MESSAGE(call_with_zeros(function) == KILN_INVALID_ARGUMENT, name);
    } else {
      call_with_zeros(function);
    }
  };
#define KILN_CHECK(name) check(kiln_##name, #name);
  KILN_FOR_EACH_FUNCTION(KILN_CHECK)
#undef KILN_CHECK
}

TEST_CASE_FIXTURE(Arguments, "an index, count or flag out of range is refused") {
  must(kiln_run, context.get(), &input, 1, &output, 1, KILN_RUN_PROFILE);
  for (const size_t beyond : {size_t{2}, std::numeric_limits<size_t>::max()}) {
    refuses("no input", kiln_model_input_info, model.get(), beyond, &info);
    refuses("no output", kiln_model_output_info, model.get(), beyond, &info);
    refuses("no profile entry", kiln_context_profile, context.get(), beyond, &profile);
    refuses("1 inputs", kiln_run, context.get(), &input, beyond, &output, 1, 0);
    refuses("1 outputs", kiln_run, context.get(), &input, 1, &output, beyond, 0);
    refuses("1 inputs", kiln_model_prepare, model.get(), &input, beyond);
    refuses("1 inputs", kiln_model_prepare_dynamic, model.get(), &input, beyond, nullptr, 0);
    refuses("1 inputs", kiln_model_dump, model.get(), &input, beyond, nullptr, "tir", ignore_text, nullptr);
  }
  refuses("unknown bits", kiln_run, context.get(), &input, 1, &output, 1, -1);
  refuses("stream", kiln_context_set_stream, context.get(), &input);
}

TEST_CASE_FIXTURE(Arguments, "an extreme number is refused wherever a small one is meant") {
  const Handle<kiln_graph> graph = make_graph_of("Neg");
  const Handle<kiln_op> op = make_identity_op();
  kiln_runtime* new_runtime = nullptr;
  kiln_graph* new_graph = nullptr;
  kiln_term tensor = 0;
  uint64_t result = 0;
  must(kiln_op_add_input, op.get(), KILN_FLOAT32, 1, &tensor);

  for (const int32_t extreme : {std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::max()}) {
    const std::string number = std::to_string(extreme);
    const kiln_runtime_options options{.struct_size = sizeof options, .threads = extreme};
    refuses(number, kiln_runtime_create, &options, &new_runtime);
    refuses(number, kiln_graph_create, extreme, &new_graph);
    refuses(number, kiln_op_add_input, op.get(), extreme, 1, &result);
    refuses(number, kiln_op_add_input, op.get(), KILN_FLOAT32, extreme, &result);
    refuses(number, kiln_op_size, op.get(), tensor, extreme, &result);

    for (const auto field : {&kiln_tensor::memory, &kiln_tensor::dtype, &kiln_tensor::rank}) {
      kiln_tensor wrong = input;
      wrong.*field = extreme;
      refuses(number, kiln_run, context.get(), &wrong, 1, &output, 1, 0);
      refuses(number, kiln_model_prepare, model.get(), &wrong, 1);
      refuses(number, kiln_copy, runtime.get(), &wrong, &output);
      refuses(number, kiln_graph_add_constant, graph.get(), &wrong, &result);
    }
    for (const auto field : {&kiln_value_info::dtype, &kiln_value_info::rank}) {
      kiln_value_info wrong{sizeof wrong, "z", KILN_FLOAT32};
      wrong.*field = extreme;
      refuses(number, kiln_graph_add_input, graph.get(), &wrong, &result);
    }
    for (const auto field : {&kiln_dynamic_axis::input, &kiln_dynamic_axis::axis}) {
      auto wrong = blank<kiln_dynamic_axis>();
      wrong.*field = extreme;
      refuses(number, kiln_model_prepare_dynamic, model.get(), &input, 1, &wrong, 1);
    }
  }
}

}  // namespace
}  // namespace kiln::test
