#include <algorithm>

#include "abi/handles.h"
#include "abi/targets.h"
#include "abi/tensors.h"
#include "compiler/onnx/reader.h"
#include "vm/prepare.h"

using namespace kiln;

namespace {

const Program& program_of(const kiln_model* model) { return api::required(model, "model").model->program(); }

void describe(const std::vector<Port>& ports, size_t index, const char* role, kiln_value_info* info) {
  if (index >= ports.size())
    fail(Status::InvalidArgument, "there is no {} {}: the model has {}", role, index, ports.size());
  const auto& [name, dtype, shape] = ports[index];
  kiln_value_info value{.name = name.c_str(), .dtype = dtype ? static_cast<kiln_dtype>(*dtype) : 0, .rank = -1};
  std::ranges::fill(value.dim_names, "");
  if (shape) {
    value.rank = static_cast<int32_t>(shape->size());
    for (int d = 0; d < value.rank; ++d) {
      value.shape[d] = std::max<int64_t>((*shape)[d].size, -1);
      value.dim_names[d] = (*shape)[d].name.c_str();
    }
  }
  api::give(info, "kiln_value_info", value);
}

std::vector<Array> borrow_shapes(const Program& program, const kiln_tensor* inputs, size_t count) {
  const api::TensorList list(inputs, count, program.inputs.size(), "inputs");
  std::vector<Array> arrays(count);
  for (size_t i = 0; i < count; ++i) api::borrow_input(list[i], program.inputs[i], false, arrays[i]);
  return arrays;
}

}  // namespace

kiln_model* api::make_model(const kiln_runtime& runtime, Graph graph) {
  runtime.ops.resolve(graph);
  auto made = std::make_unique<kiln_model>();
  made->compiler = std::make_shared<Compiler>(std::move(graph), runtime.kernels);
  made->model = std::make_shared<Model>(made->compiler->program(), runtime.device, made->compiler, runtime.most_plans);
  return made.release();
}

kiln_status kiln_model_load_file(kiln_runtime* runtime, const char* path, kiln_model** model, kiln_error** error) {
  return api::guarded(error, [&] {
    api::required(model, "model") = nullptr;
    const kiln_runtime& owner = api::required(runtime, "runtime");
    *model = api::make_model(owner, read_onnx_file(&api::required(path, "path")));
  });
}

kiln_status kiln_model_load_memory(kiln_runtime* runtime, const void* data, size_t size, kiln_model** model,
                                   kiln_error** error) {
  return api::guarded(error, [&] {
    api::required(model, "model") = nullptr;
    const kiln_runtime& owner = api::required(runtime, "runtime");
    const auto* bytes = static_cast<const std::byte*>(data);
    if (size > 0) api::required(bytes, "data");
    *model = api::make_model(owner, read_onnx({bytes, size}));
  });
}

void kiln_model_retain(kiln_model* model) { api::retain(model); }
void kiln_model_release(kiln_model* model) { api::release(model); }

size_t kiln_model_input_count(const kiln_model* model) { return model ? model->model->program().inputs.size() : 0; }
size_t kiln_model_output_count(const kiln_model* model) { return model ? model->model->program().outputs.size() : 0; }

kiln_status kiln_model_input_info(const kiln_model* model, size_t index, kiln_value_info* info, kiln_error** error) {
  return api::guarded(error, [&] { describe(program_of(model).inputs, index, "input", info); });
}

kiln_status kiln_model_output_info(const kiln_model* model, size_t index, kiln_value_info* info, kiln_error** error) {
  return api::guarded(error, [&] { describe(program_of(model).outputs, index, "output", info); });
}

kiln_status kiln_model_find_input(const kiln_model* model, const char* name, size_t* index, kiln_error** error) {
  return api::guarded(error, [&] {
    const std::vector<Port>& inputs = program_of(model).inputs;
    const auto found = std::ranges::find(inputs, std::string_view(&api::required(name, "name")), &Port::name);
    if (found == inputs.end()) {
      std::string names;
      for (const Port& port : inputs) names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", port.name);
      fail(Status::InvalidArgument, "the model has no input \"{}\": it has {}", name, names.empty() ? "none" : names);
    }
    api::required(index, "index") = found - inputs.begin();
  });
}

kiln_status kiln_model_prepare(kiln_model* model, const kiln_tensor* inputs, size_t input_count, kiln_error** error) {
  return api::guarded(error, [&] {
    const Program& program = program_of(model);
    prepare(model->model, borrow_shapes(program, inputs, input_count));
  });
}

kiln_status kiln_model_prepare_dynamic(kiln_model* model, const kiln_tensor* inputs, size_t input_count,
                                       const kiln_dynamic_axis* axes, size_t axis_count, kiln_error** error) {
  return api::guarded(error, [&] {
    const Program& program = program_of(model);
    const size_t stride = axis_count > 0 ? api::checked_size(api::required(axes, "axes"), "kiln_dynamic_axis") : 0;
    std::vector<FreeSize> free;
    for (size_t i = 0; i < axis_count; ++i) {
      const auto& axis = *reinterpret_cast<const kiln_dynamic_axis*>(reinterpret_cast<const char*>(axes) + i * stride);
      free.push_back(
          {axis.input, axis.axis, axis.least, axis.most == 0 ? kMaxTensorBytes : std::min(axis.most, kMaxTensorBytes)});
    }
    prepare_dynamic(model->model, borrow_shapes(program, inputs, input_count), std::move(free));
  });
}

kiln_status kiln_model_dump(kiln_model* model, const kiln_tensor* inputs, size_t input_count, const char* target,
                            const char* stage, kiln_text_callback callback, void* user, kiln_error** error) {
  return api::guarded(error, [&] {
    const Program& program = program_of(model);
    api::required(stage, "stage");
    api::required(callback, "callback");
    const std::shared_ptr<const Backend> other = target ? api::open_backend(target) : nullptr;
    const Backend& backend = other ? *other : model->compiler->backend();
    const Compiler::Sink sink = [&](const std::string& name, const std::string& text) {
      callback(user, name.c_str(), text.c_str(), text.size());
    };
    walk_shapes(program, borrow_shapes(program, inputs, input_count), [&](int region, RegionInputs arrays) {
      return model->compiler->dump({region, arrays, SizeHistory(program, region).observe(arrays, true)}, backend, stage,
                                   sink);
    });
  });
}

kiln_status kiln_model_stats(const kiln_model* model, kiln_stats* stats, kiln_error** error) {
  return api::guarded(error, [&] {
    const Model::Stats& totals = api::required(model, "model").model->stats();
    api::give(stats, "kiln_stats",
              {.plans_built = totals.plans_built,
               .kernels_compiled = totals.kernels_compiled,
               .cpu_fallback_kernels = totals.cpu_fallback_kernels,
               .compile_nanoseconds = totals.compile_nanoseconds});
  });
}
