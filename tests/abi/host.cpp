#include "tests/abi/host.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace kiln::test {
namespace {

template <class T>
kiln_tensor borrowing(kiln_tensor tensor, const std::vector<T>& data) {
  tensor.data = const_cast<T*>(data.data());
  tensor.size = data.size() * sizeof(T);
  return tensor;
}

}  // namespace

kiln_tensor describe(kiln_dtype dtype, const Ints& shape) {
  auto tensor = blank<kiln_tensor>();
  tensor.dtype = dtype;
  tensor.rank = static_cast<int32_t>(shape.size());
  std::ranges::copy(shape, tensor.shape);
  return tensor;
}

kiln_tensor view(const Floats& data, const Ints& shape) { return borrowing(describe(KILN_FLOAT32, shape), data); }
kiln_tensor view(const Ints& data, const Ints& shape) { return borrowing(describe(KILN_INT64, shape), data); }
kiln_tensor into(Floats& data) { return borrowing(blank<kiln_tensor>(), data); }

Ints shape_of(const kiln_tensor& tensor) { return {tensor.shape, tensor.shape + tensor.rank}; }

Floats floats_of(const kiln_tensor& tensor) {
  REQUIRE(tensor.dtype == KILN_FLOAT32);
  const int64_t count = std::reduce(tensor.shape, tensor.shape + tensor.rank, int64_t{1}, std::multiplies());
  REQUIRE(tensor.size >= count * sizeof(float));
  const auto* data = static_cast<const float*>(tensor.data);
  return {data, data + count};
}

void collect_text(void* texts, const char* name, const char* text, size_t size) {
  static_cast<Texts*>(texts)->emplace(name, std::string(text, size));
}

Runtime Host::make_runtime(int threads, const char* device) const {
  auto options = blank<kiln_runtime_options>();
  options.threads = threads;
  options.device = device;
  return make_runtime(options);
}

Runtime Host::make_runtime(const kiln_runtime_options& options) const {
  kiln_runtime* runtime = nullptr;
  must(kiln_runtime_create, &options, &runtime);
  return {runtime, kiln_runtime_release};
}

Model Host::load(const OnnxModel& onnx, const Runtime& runtime) const {
  const std::string bytes = onnx.bytes();
  kiln_model* model = nullptr;
  must(kiln_model_load_memory, runtime.get(), bytes.data(), bytes.size(), &model);
  return {model, kiln_model_release};
}

Context Host::make_context(const Model& model) const {
  kiln_context* context = nullptr;
  must(kiln_context_create, model.get(), &context);
  return {context, kiln_context_release};
}

Handle<kiln_op> Host::make_identity_op() const {
  kiln_op* op = nullptr;
  must(kiln_op_create, &op);
  kiln_term x = 0;
  kiln_term size = 0;
  kiln_term i = 0;
  kiln_term element = 0;
  kiln_term y = 0;
  must(kiln_op_add_input, op, KILN_FLOAT32, 1, &x);
  must(kiln_op_size, op, x, 0, &size);
  must(kiln_op_axis, op, size, &i);
  must(kiln_op_element, op, x, &i, 1, &element);
  must(kiln_op_tensor, op, &i, 1, element, &y);
  must(kiln_op_add_output, op, y);
  return {op, kiln_op_release};
}

Handle<kiln_graph> Host::make_graph_of(const char* op) const {
  kiln_graph* graph = nullptr;
  must(kiln_graph_create, 0, &graph);
  const kiln_value_info input{sizeof input, "x", KILN_FLOAT32, 1, {-1}};
  kiln_value x = 0;
  kiln_value y = 0;
  must(kiln_graph_add_input, graph, &input, &x);
  must(kiln_graph_add_node, graph, op, &x, 1, nullptr, 0, &y, 1);
  must(kiln_graph_add_output, graph, "y", y);
  return {graph, kiln_graph_release};
}

kiln_memory_info Host::memory_info(const Runtime& runtime) const {
  auto info = blank<kiln_memory_info>();
  must(kiln_runtime_memory_info, runtime.get(), &info);
  return info;
}

kiln_stats Host::stats(const Model& model) const {
  auto totals = blank<kiln_stats>();
  must(kiln_model_stats, model.get(), &totals);
  return totals;
}

void Host::prepare(const Model& model, const Tensors& inputs) const {
  must(kiln_model_prepare, model.get(), inputs.data(), inputs.size());
}

void Host::prepare(const Context& context, const Tensors& inputs) const {
  must(kiln_context_prepare, context.get(), inputs.data(), inputs.size());
}

Floats Host::run(const Context& context, const Tensors& inputs, int32_t flags) const {
  auto output = blank<kiln_tensor>();
  must(kiln_run, context.get(), inputs.data(), inputs.size(), &output, 1, flags);
  const Handle<kiln_buffer> owner(output.buffer, kiln_buffer_release);
  return floats_of(output);
}

Outcome<kiln_status> Host::try_run(const Context& context, const Tensors& inputs, kiln_tensor output) const {
  Outcome<kiln_status> outcome = attempt(kiln_run, context.get(), inputs.data(), inputs.size(), &output, 1, 0);
  if (outcome.status != KILN_OK) CHECK(output.buffer == nullptr);
  kiln_buffer_release(output.buffer);
  return outcome;
}

}  // namespace kiln::test
