// kiln.h for C++20: handles release themselves, arrays are spans and failures throw kiln::Error.
// Copying an object shares its handle. The rules on threads and memory are those of kiln.h.
#pragma once

#include <kiln/kiln.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

// A host that opens the library at run time defines this to give the address of the named function.
#ifndef KILN_FUNCTION
#define KILN_FUNCTION(name) name
#endif

namespace kiln {
inline namespace v0 {

class Error : public std::runtime_error {
 public:
  Error(kiln_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  kiln_status status() const { return status_; }

 private:
  kiln_status status_;
};

struct NamedText {
  std::string name;
  std::string text;
};

namespace detail {

// Calls a function whose last parameter receives an error.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  kiln_error* error = nullptr;
  const kiln_status status = function(arguments..., &error);
  if (status == KILN_OK) return;
  const std::unique_ptr<kiln_error, void (*)(kiln_error*)> owner(error, KILN_FUNCTION(kiln_error_release));
  throw Error(status, KILN_FUNCTION(kiln_error_message)(error));
}

// Calls a function that fills in a struct.
template <class Struct, class Function, class... Arguments>
Struct query(Function function, Arguments... arguments) {
  Struct result{};
  result.struct_size = sizeof(Struct);
  call(function, arguments..., &result);
  return result;
}

// Calls a function that gives a new handle.
template <class Handle, class Function, class... Arguments>
std::shared_ptr<Handle> create(void (*release)(Handle*), Function function, Arguments... arguments) {
  Handle* handle = nullptr;
  call(function, arguments..., &handle);
  return {handle, release};
}

// Calls a function that reports through a kiln_text_callback, which must not throw.
template <class Function, class... Arguments>
std::vector<NamedText> collect(Function function, Arguments... arguments) {
  struct Sink {
    std::vector<NamedText> texts;
    std::exception_ptr failure;
  } sink;
  const kiln_text_callback append = [](void* user, const char* name, const char* text, size_t size) {
    Sink& target = *static_cast<Sink*>(user);
    try {
      target.texts.push_back({name, {text, size}});
    } catch (...) {
      target.failure = std::current_exception();
    }
  };
  call(function, arguments..., append, &sink);
  if (sink.failure) std::rethrow_exception(sink.failure);
  return std::move(sink.texts);
}

}  // namespace detail

// Of the loaded library, as major * 1000000 + minor * 1000 + patch.
inline int32_t version() { return KILN_FUNCTION(kiln_version)(); }
// False for libkiln_rt.
inline bool has_compiler() { return KILN_FUNCTION(kiln_has_compiler)() != 0; }

// Empty if the number is not a dtype.
inline std::string dtype_name(kiln_dtype dtype) {
  const char* name = KILN_FUNCTION(kiln_dtype_name)(dtype);
  return name ? name : "";
}
inline size_t dtype_size(kiln_dtype dtype) { return KILN_FUNCTION(kiln_dtype_size)(dtype); }

// The dtype of a C++ type, or 0. A host may add its own types for the half floats.
template <class T>
inline constexpr kiln_dtype kDType = 0;
template <>
inline constexpr kiln_dtype kDType<float> = KILN_FLOAT32;
template <>
inline constexpr kiln_dtype kDType<double> = KILN_FLOAT64;
template <>
inline constexpr kiln_dtype kDType<bool> = KILN_BOOL;
template <>
inline constexpr kiln_dtype kDType<int8_t> = KILN_INT8;
template <>
inline constexpr kiln_dtype kDType<int16_t> = KILN_INT16;
template <>
inline constexpr kiln_dtype kDType<int32_t> = KILN_INT32;
template <>
inline constexpr kiln_dtype kDType<int64_t> = KILN_INT64;
template <>
inline constexpr kiln_dtype kDType<uint8_t> = KILN_UINT8;
template <>
inline constexpr kiln_dtype kDType<uint16_t> = KILN_UINT16;
template <>
inline constexpr kiln_dtype kDType<uint32_t> = KILN_UINT32;
template <>
inline constexpr kiln_dtype kDType<uint64_t> = KILN_UINT64;

template <class T>
concept Element = kDType<T> != 0;

// The name that selects each usable device, with its description.
inline std::vector<NamedText> devices() { return detail::collect(KILN_FUNCTION(kiln_list_devices)); }

// A tensor with no memory. As an output, it asks kiln to allocate.
inline kiln_tensor empty_tensor() {
  kiln_tensor result{};
  result.struct_size = sizeof(kiln_tensor);
  return result;
}

// Describes host memory, which it borrows. Model::prepare and Model::dump need no data.
inline kiln_tensor tensor(kiln_dtype dtype, std::span<const int64_t> shape, std::span<const std::byte> data = {}) {
  if (shape.size() > KILN_MAX_RANK) {
    throw Error(KILN_INVALID_ARGUMENT,
                "rank " + std::to_string(shape.size()) + " is above the limit of " + std::to_string(KILN_MAX_RANK));
  }
  kiln_tensor result = empty_tensor();
  result.data = const_cast<std::byte*>(data.data());
  result.size = data.size();
  result.dtype = dtype;
  result.rank = static_cast<int32_t>(shape.size());
  std::ranges::copy(shape, result.shape);
  return result;
}

// The same for a span, vector or array, whose elements give the dtype.
template <std::ranges::contiguous_range Values>
  requires std::ranges::borrowed_range<Values> && Element<std::ranges::range_value_t<Values>>
kiln_tensor tensor(Values&& values, std::span<const int64_t> shape) {
  return tensor(kDType<std::ranges::range_value_t<Values>>, shape, std::as_bytes(std::span(values)));
}

// The sizes of a kiln_tensor or kiln_value_info; none if the rank is not declared.
template <class Described>
std::span<const int64_t> shape_of(const Described& described) {
  return {described.shape, static_cast<size_t>(std::max(described.rank, 0))};
}

struct ReleaseBuffer {
  void operator()(kiln_buffer* buffer) const { KILN_FUNCTION(kiln_buffer_release)(buffer); }
};
using Buffer = std::unique_ptr<kiln_buffer, ReleaseBuffer>;

// Another reference to the same memory.
inline Buffer share(const Buffer& buffer) {
  KILN_FUNCTION(kiln_buffer_retain)(buffer.get());
  return Buffer(buffer.get());
}

// A result together with the memory that kiln allocated for it.
struct Output {
  kiln_tensor tensor;
  Buffer buffer;

  // Throws unless the elements are of this type and in host memory.
  template <Element T>
  std::span<T> values() const {
    if (tensor.dtype != kDType<T>) {
      throw Error(KILN_INVALID_ARGUMENT,
                  "the tensor is " + dtype_name(tensor.dtype) + ", not " + dtype_name(kDType<T>));
    }
    if (tensor.memory != KILN_MEMORY_HOST) throw Error(KILN_INVALID_ARGUMENT, "the tensor is on the device: copy it");
    return {static_cast<T*>(tensor.data), tensor.size / sizeof(T)};
  }
};

class Runtime {
 public:
  // With no number of threads, it uses as many as the process may.
  explicit Runtime(const std::string& device = "cpu", int32_t threads = 0, kiln_runtime_options options = {}) {
    options.struct_size = sizeof(options);
    options.device = device.c_str();
    options.threads = threads;
    handle_ = detail::create(KILN_FUNCTION(kiln_runtime_release), KILN_FUNCTION(kiln_runtime_create), &options);
  }

  int32_t threads() const { return KILN_FUNCTION(kiln_runtime_threads)(get()); }
  kiln_memory_info memory_info() const {
    return detail::query<kiln_memory_info>(KILN_FUNCTION(kiln_runtime_memory_info), get());
  }
  kiln_cache_info cache_info() const {
    return detail::query<kiln_cache_info>(KILN_FUNCTION(kiln_runtime_cache_info), get());
  }
  void clear_cache() const { detail::call(KILN_FUNCTION(kiln_runtime_clear_cache), get()); }
  // Lines on an ONNX file, each with its topic, as kiln_survey_file gives them.
  std::vector<NamedText> survey(const std::string& path) const {
    return detail::collect(KILN_FUNCTION(kiln_survey_file), get(), path.c_str());
  }
  kiln_device_info device_info() const {
    return detail::query<kiln_device_info>(KILN_FUNCTION(kiln_runtime_device_info), get());
  }
  // Copies into a new buffer in KILN_MEMORY_HOST or KILN_MEMORY_DEVICE.
  Output copy(const kiln_tensor& source, int32_t memory) const {
    kiln_tensor result = empty_tensor();
    result.memory = memory;
    copy(source, result);
    return {result, Buffer(result.buffer)};
  }
  // Exactly kiln_copy.
  void copy(const kiln_tensor& source, kiln_tensor& destination) const {
    detail::call(KILN_FUNCTION(kiln_copy), get(), &source, &destination);
  }
  kiln_runtime* get() const { return handle_.get(); }

 private:
  std::shared_ptr<kiln_runtime> handle_;
};

// Fills the destination from an offset in a file of a model's external data, or throws.
using DataReader = std::function<void(const std::string& location, uint64_t offset, std::span<std::byte> destination)>;

class Model {
 public:
  explicit Model(std::shared_ptr<kiln_model> handle) : handle_(std::move(handle)) {}
  Model(const Runtime& runtime, const std::string& path)
      : handle_(detail::create(KILN_FUNCTION(kiln_model_release), KILN_FUNCTION(kiln_model_load_file), runtime.get(),
                               path.c_str())) {}
  Model(const Runtime& runtime, std::span<const std::byte> bytes)
      : handle_(detail::create(KILN_FUNCTION(kiln_model_release), KILN_FUNCTION(kiln_model_load_memory), runtime.get(),
                               bytes.data(), bytes.size())) {}
  // What the reader throws comes out of this.
  Model(const Runtime& runtime, std::span<const std::byte> bytes, const DataReader& reader) {
    struct Source {
      const DataReader& reader;
      std::exception_ptr failure;
    } source{reader, nullptr};
    const kiln_read_callback read = [](void* user, const char* location, uint64_t offset, void* to, size_t size) {
      Source& from = *static_cast<Source*>(user);
      try {
        from.reader(location, offset, {static_cast<std::byte*>(to), size});
      } catch (...) {
        from.failure = std::current_exception();
      }
      return from.failure ? KILN_IO_ERROR : KILN_OK;
    };
    try {
      handle_ = detail::create(KILN_FUNCTION(kiln_model_release), KILN_FUNCTION(kiln_model_load_with_reader),
                               runtime.get(), bytes.data(), bytes.size(), read, &source);
    } catch (const Error&) {
      if (source.failure) std::rethrow_exception(source.failure);
      throw;
    }
  }
  Model(const Runtime& runtime, const kiln_compiled& compiled)
      : handle_(detail::create(KILN_FUNCTION(kiln_model_release), KILN_FUNCTION(kiln_model_load_compiled),
                               runtime.get(), &compiled)) {}

  std::vector<kiln_value_info> inputs() const {
    return values(KILN_FUNCTION(kiln_model_input_info), KILN_FUNCTION(kiln_model_input_count)(get()));
  }
  std::vector<kiln_value_info> outputs() const {
    return values(KILN_FUNCTION(kiln_model_output_info), KILN_FUNCTION(kiln_model_output_count)(get()));
  }
  size_t find_input(const std::string& name) const {
    size_t index = 0;
    detail::call(KILN_FUNCTION(kiln_model_find_input), get(), name.c_str(), &index);
    return index;
  }

  void prepare(std::span<const kiln_tensor> inputs) const {
    detail::call(KILN_FUNCTION(kiln_model_prepare), get(), inputs.data(), inputs.size());
  }
  void prepare(std::span<const kiln_tensor> inputs, std::span<const kiln_dynamic_axis> axes) const {
    detail::call(KILN_FUNCTION(kiln_model_prepare_dynamic), get(), inputs.data(), inputs.size(), axes.data(),
                 axes.size());
  }
  // Also describes the outputs, if they are given.
  kiln_needs needs(std::span<const kiln_tensor> inputs, std::span<kiln_tensor> outputs = {}) const {
    return detail::query<kiln_needs>(KILN_FUNCTION(kiln_model_needs), get(), inputs.data(), inputs.size(),
                                     outputs.data(), outputs.size());
  }
  // File names with their contents. An empty target is the model's own.
  std::vector<NamedText> dump(std::span<const kiln_tensor> inputs, const std::string& stage,
                              const std::string& target = "") const {
    return detail::collect(KILN_FUNCTION(kiln_model_dump), get(), inputs.data(), inputs.size(),
                           target.empty() ? nullptr : target.c_str(), stage.c_str());
  }
  // An object file and its header.
  std::vector<NamedText> compile(std::span<const kiln_tensor> inputs, std::span<const kiln_dynamic_axis> axes = {},
                                 kiln_compile_options options = {}) const {
    options.struct_size = sizeof(options);
    return detail::collect(KILN_FUNCTION(kiln_model_compile), get(), inputs.data(), inputs.size(), axes.data(),
                           axes.size(), &options);
  }
  kiln_stats stats() const { return detail::query<kiln_stats>(KILN_FUNCTION(kiln_model_stats), get()); }
  kiln_model* get() const { return handle_.get(); }

 private:
  std::vector<kiln_value_info> values(decltype(&kiln_model_input_info) describe, size_t count) const {
    std::vector<kiln_value_info> result(count);
    for (size_t i = 0; i < count; ++i) result[i] = detail::query<kiln_value_info>(describe, get(), i);
    return result;
  }

  std::shared_ptr<kiln_model> handle_;
};

class Context {
 public:
  explicit Context(const Model& model)
      : handle_(detail::create(KILN_FUNCTION(kiln_context_release), KILN_FUNCTION(kiln_context_create), model.get())) {}

  void set_stream(void* stream) { detail::call(KILN_FUNCTION(kiln_context_set_stream), get(), stream); }

  void prepare(std::span<const kiln_tensor> inputs) {
    detail::call(KILN_FUNCTION(kiln_context_prepare), get(), inputs.data(), inputs.size());
  }
  void keep_state(size_t input, size_t output, const kiln_tensor& initial, size_t capacity = 0) {
    detail::call(KILN_FUNCTION(kiln_context_keep_state), get(), input, output, &initial, capacity);
  }
  // A copy in host memory.
  Output read_state(size_t input) {
    kiln_tensor result = empty_tensor();
    detail::call(KILN_FUNCTION(kiln_context_read_state), get(), input, &result);
    return {result, Buffer(result.buffer)};
  }

  // Any thread may call these. From cancel until resume, runs throw an Error whose status is KILN_CANCELLED.
  void cancel() const { KILN_FUNCTION(kiln_context_cancel)(get()); }
  void resume() const { KILN_FUNCTION(kiln_context_resume)(get()); }

  // Exactly kiln_run: it writes into the outputs that have data, and the caller releases the others' buffers.
  void run(std::span<const kiln_tensor> inputs, std::span<kiln_tensor> outputs, int32_t flags = 0) {
    detail::call(KILN_FUNCTION(kiln_run), get(), inputs.data(), inputs.size(), outputs.data(), outputs.size(), flags);
  }

  // Runs into new memory.
  std::vector<Output> run(std::span<const kiln_tensor> inputs, int32_t flags = 0) {
    std::vector<kiln_tensor> tensors(KILN_FUNCTION(kiln_context_output_count)(get()), empty_tensor());
    std::vector<Output> outputs(tensors.size());
    run(inputs, tensors, flags);
    for (size_t i = 0; i < tensors.size(); ++i) outputs[i] = {tensors[i], Buffer(tensors[i].buffer)};
    return outputs;
  }

  // A run in slices. The data and the outputs stay borrowed until it ends.
  void begin(std::span<const kiln_tensor> inputs, std::span<kiln_tensor> outputs, int32_t flags = 0) {
    detail::call(KILN_FUNCTION(kiln_run_begin), get(), inputs.data(), inputs.size(), outputs.data(), outputs.size(),
                 flags);
  }
  // Whether the run has finished.
  bool step(std::chrono::microseconds budget) {
    int32_t finished = 0;
    detail::call(KILN_FUNCTION(kiln_run_step), get(), budget.count(), &finished);
    return finished != 0;
  }
  void abandon() { KILN_FUNCTION(kiln_run_abandon)(get()); }

  // The kernels of the latest run, if it had KILN_RUN_PROFILE. Their names last until the next run.
  std::vector<kiln_kernel_profile> profile() const {
    std::vector<kiln_kernel_profile> result(KILN_FUNCTION(kiln_context_profile_count)(get()));
    for (size_t i = 0; i < result.size(); ++i) {
      result[i] = detail::query<kiln_kernel_profile>(KILN_FUNCTION(kiln_context_profile), get(), i);
    }
    return result;
  }
  kiln_context* get() const { return handle_.get(); }

 private:
  std::shared_ptr<kiln_context> handle_;
};

}  // namespace v0
}  // namespace kiln
