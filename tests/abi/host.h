#pragma once

#include <doctest/doctest.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/abi/library.h"
#include "tests/support/failure.h"
#include "tests/support/onnx_writer.h"

namespace kiln::test {

template <class T>
using Handle = std::unique_ptr<T, void (*)(T*)>;
using Runtime = Handle<kiln_runtime>;
using Model = Handle<kiln_model>;
using Context = Handle<kiln_context>;
using Tensors = std::vector<kiln_tensor>;

// A struct of kiln.h with every field at its default.
template <class Struct>
Struct blank() {
  return {.struct_size = sizeof(Struct)};
}

// A tensor with no data, and tensors that borrow a vector's.
kiln_tensor describe(kiln_dtype dtype, const Ints& shape);
kiln_tensor view(const Floats& data, const Ints& shape);
kiln_tensor view(const Ints& data, const Ints& shape);
// An output that is to be written into `data`.
kiln_tensor into(Floats& data);

Ints shape_of(const kiln_tensor& tensor);
Floats floats_of(const kiln_tensor& tensor);

// A kiln_text_callback whose user pointer is a Texts.
using Texts = std::multimap<std::string, std::string>;
void collect_text(void* texts, const char* name, const char* text, size_t size);

// The fixture of every test: a freshly loaded library, and the steps that most tests take.
class Host : public Library {
 public:
  using Library::Library;

  // Calls a function that can fail, and checks that its error agrees with its status.
  template <class Function, class... Args>
  Outcome<kiln_status> attempt(Function function, Args... args) const {
    auto* error = reinterpret_cast<kiln_error*>(&function);  // stale, for the call to overwrite
    const kiln_status status = function(args..., &error);
    REQUIRE((error == nullptr) == (status == KILN_OK));
    const Handle<kiln_error> owner(error, kiln_error_release);
    CHECK(kiln_error_status(error) == status);
    return {status, kiln_error_message(error)};
  }

  template <class Function, class... Args>
  void must(Function function, Args... args) const {
    const Outcome<kiln_status> outcome = attempt(function, args...);
    REQUIRE_MESSAGE(outcome.status == KILN_OK, outcome.message);
  }

  Runtime make_runtime(int threads = 1, const char* device = nullptr) const;
  Runtime make_runtime(const kiln_runtime_options& options) const;
  Model load(const OnnxModel& onnx, const Runtime& runtime) const;
  Model load(const OnnxModel& onnx) const { return load(onnx, make_runtime()); }
  Context make_context(const Model& model) const;
  // A custom op and a graph of one node, each from a float32 vector to another.
  Handle<kiln_op> make_identity_op() const;
  Handle<kiln_graph> make_graph_of(const char* op) const;
  kiln_memory_info memory_info(const Runtime& runtime) const;
  kiln_stats stats(const Model& model) const;
  void prepare(const Model& model, const Tensors& inputs) const;
  void prepare(const Context& context, const Tensors& inputs) const;

  // Both are for models with one float32 output.
  Floats run(const Context& context, const Tensors& inputs, int32_t flags = 0) const;
  Outcome<kiln_status> try_run(const Context& context, const Tensors& inputs,
                               kiln_tensor output = blank<kiln_tensor>()) const;
};

}  // namespace kiln::test
