// A library to name in KILN_LIBRARY in place of kiln, to which it leaves all but three functions. It repeats each run
// in new contexts with every buffer between fences, and aborts unless the bits of the results are the same.
#include <dlfcn.h>
#include <kiln/kiln.h>

#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "tests/guards/fenced_memory.h"

using namespace kiln::test;

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace {

struct Records {
  std::mutex mutex;
  std::map<void*, std::unique_ptr<FencedMemory>> blocks;
  std::map<kiln_context*, kiln_model*> models;  // which the host is taken to hold while it runs the context
};

// Never destroyed, as a host may release outputs while the process exits.
Records& records() {
  static auto* const all = new Records;
  return *all;
}

thread_local Placement current_placement = Placement::AtEnd;

void* allocate(void*, size_t size, size_t alignment) {
  auto block = std::make_unique<FencedMemory>(size, alignment, current_placement);
  void* data = block->data();
  const std::scoped_lock lock(records().mutex);
  if (data) records().blocks[data] = std::move(block);
  return data;
}

void deallocate(void*, void* memory, size_t) {
  const std::scoped_lock lock(records().mutex);
  records().blocks.erase(memory);
}

kiln_model* model_of(kiln_context* context) {
  const std::scoped_lock lock(records().mutex);
  return records().models.at(context);
}

size_t bytes_of(const kiln_tensor& tensor) {
  size_t bytes = kiln_dtype_size(tensor.dtype);
  for (int d = 0; d < tensor.rank; ++d) bytes *= tensor.shape[d];
  return bytes;
}

// After a failure the outputs' sizes are unknown, so kiln allocates them.
void repeat_run(kiln_model* model, std::span<const kiln_tensor> inputs, std::span<const kiln_tensor> outputs,
                kiln_status status) {
  std::deque<FencedMemory> memory;
  const auto fenced = [&](kiln_tensor tensor) {
    tensor.size = bytes_of(tensor);
    tensor.data = memory.emplace_back(tensor.size, kiln_dtype_size(tensor.dtype), current_placement).data();
    return tensor;
  };
  std::vector<kiln_tensor> given;
  for (const kiln_tensor& input : inputs) {
    given.push_back(fenced(input));
    if (given.back().size > 0) std::memcpy(given.back().data, input.data, given.back().size);
    memory.back().make_read_only();
  }
  std::vector<kiln_tensor> results;
  for (const kiln_tensor& output : outputs)
    results.push_back(status == KILN_OK ? fenced(output) : kiln_tensor{.struct_size = sizeof(kiln_tensor)});

  kiln_context* context = nullptr;
  REAL(kiln_context_create)(model, &context, nullptr);
  if (REAL(kiln_run)(context, given.data(), given.size(), results.data(), results.size(), 0, nullptr) != status)
    report_and_abort("the status of a run depends on its memory");
  kiln_context_release(context);
  for (size_t i = 0; status == KILN_OK && i < results.size(); ++i) {
    if (results[i].size > 0 && std::memcmp(results[i].data, outputs[i].data, results[i].size) != 0)
      report_and_abort("the results of a run depend on its memory");
  }
}

}  // namespace

kiln_status kiln_runtime_create(const kiln_runtime_options* options, kiln_runtime** runtime, kiln_error** error) {
  kiln_runtime_options guarded = *options;
  guarded.allocate = allocate;
  guarded.deallocate = deallocate;
  return REAL(kiln_runtime_create)(&guarded, runtime, error);
}

kiln_status kiln_context_create(kiln_model* model, kiln_context** context, kiln_error** error) {
  const kiln_status status = REAL(kiln_context_create)(model, context, error);
  const std::scoped_lock lock(records().mutex);
  if (status == KILN_OK) records().models[*context] = model;
  return status;
}

kiln_status kiln_run(kiln_context* context, const kiln_tensor* inputs, size_t input_count, kiln_tensor* outputs,
                     size_t output_count, int32_t flags, kiln_error** error) {
  const kiln_status status = REAL(kiln_run)(context, inputs, input_count, outputs, output_count, flags, error);
  if (status != KILN_OK && status != KILN_OUT_OF_RANGE) return status;
  for (const Placement placement : {Placement::AtStart, Placement::Unaligned, Placement::AtEnd}) {
    current_placement = placement;
    repeat_run(model_of(context), {inputs, input_count}, {outputs, output_count}, status);
  }
  return status;
}
