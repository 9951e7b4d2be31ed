#include "abi/jit/backends.h"
#include "abi/jit/jit.h"
#include "abi/tensors.h"
#include "compiler/onnx/reader.h"
#include "compiler/onnx/survey.h"
#include "vm/prepare.h"

using namespace kiln;

kiln_status kiln_model_load_file(kiln_runtime* runtime, const char* path, kiln_model** model, kiln_error** error) {
  return api::guarded(error, [&] {
    api::required(model, "model") = nullptr;
    const kiln_runtime& owner = api::required(runtime, "runtime");
    *model = api::make_model(owner, read_onnx_file(&api::required(path, "path"), owner.allocator));
  });
}

kiln_status kiln_model_load_memory(kiln_runtime* runtime, const void* data, size_t size, kiln_model** model,
                                   kiln_error** error) {
  return kiln_model_load_with_reader(runtime, data, size, nullptr, nullptr, model, error);
}

kiln_status kiln_model_load_with_reader(kiln_runtime* runtime, const void* data, size_t size, kiln_read_callback read,
                                        void* user, kiln_model** model, kiln_error** error) {
  const auto reader = [&](const std::string& location, uint64_t offset, std::span<std::byte> destination) {
    if (read(user, location.c_str(), offset, destination.data(), destination.size()) == 0) return;
    fail(Status::IoError, "the host could not read {} bytes from offset {}", destination.size(), offset);
  };
  return api::guarded(error, [&] {
    api::required(model, "model") = nullptr;
    const kiln_runtime& owner = api::required(runtime, "runtime");
    const auto* bytes = static_cast<const std::byte*>(data);
    if (size > 0) api::required(bytes, "data");
    *model = api::make_model(owner, read_onnx({bytes, size}, read ? reader : onnx::ExternalReader(), owner.allocator));
  });
}

kiln_status kiln_survey_file(kiln_runtime* runtime, const char* path, kiln_text_callback callback, void* user,
                             kiln_error** error) {
  return api::guarded(error, [&] {
    const kiln_runtime& owner = api::required(runtime, "runtime");
    api::required(callback, "callback");
    survey_onnx_file(&api::required(path, "path"), owner.jit->ops, [&](const char* topic, const std::string& line) {
      callback(user, topic, line.c_str(), line.size());
    });
  });
}

kiln_status kiln_model_dump(kiln_model* model, const kiln_tensor* inputs, size_t input_count, const char* target,
                            const char* stage, kiln_text_callback callback, void* user, kiln_error** error) {
  return api::guarded(error, [&] {
    const Program& program = api::program_of(model);
    const Compiler& compiler = api::compiler_of(model);
    api::required(stage, "stage");
    api::required(callback, "callback");
    const std::shared_ptr<const Backend> other = target ? api::open_backend(target) : nullptr;
    const Backend& backend = other ? *other : compiler.backend();
    const Compiler::Sink sink = [&](const std::string& name, const std::string& text) {
      callback(user, name.c_str(), text.c_str(), text.size());
    };
    const auto dump = [&](int region, RegionInputs arrays) {
      return compiler.dump({region, arrays, SizeHistory(program, region).observe(arrays, true)}, backend, stage, sink);
    };
    if (!walk_shapes(program, api::borrow_shapes(program, inputs, input_count), dump) &&
        stage == std::string_view("plan"))
      sink("rest.plan", "The plans from here on depend on the contents of tensors.\n");
  });
}
