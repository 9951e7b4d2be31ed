#include <algorithm>

#include "abi/handles.h"
#include "abi/tensors.h"

using namespace kiln;

namespace {

// Hands the results to the host: all of them or, if memory runs out, none.
void deliver(Context& context, const api::TensorList<kiln_tensor>& outputs, size_t count) {
  std::vector<std::unique_ptr<kiln_buffer>> buffers;
  for (size_t i = 0; i < count; ++i) {
    if (context.output(i).owner) buffers.push_back(std::make_unique<kiln_buffer>());
  }
  for (size_t i = 0; i < count; ++i) {
    Array& array = context.output(i);
    kiln_tensor& tensor = outputs[i];
    tensor.dtype = static_cast<kiln_dtype>(array.dtype);
    tensor.rank = array.rank;
    std::copy_n(array.dims.begin(), array.rank, tensor.shape);
    if (!array.owner) continue;
    tensor.data = array.data;
    tensor.size = array.bytes();
    tensor.buffer = buffers.back().release();
    tensor.buffer->memory = std::move(array.owner);
    buffers.pop_back();
  }
}

}  // namespace

void api::run(Context& context, const kiln_tensor* inputs, size_t input_count, kiln_tensor* outputs,
              size_t output_count, int32_t flags) {
  const Program& program = context.model().program();
  if ((flags & ~(KILN_RUN_PROFILE | KILN_RUN_NO_COMPILE)) != 0)
    fail(Status::InvalidArgument, "flags is {}, which has unknown bits", flags);

  const api::TensorList given(inputs, input_count, program.inputs.size(), "inputs");
  const api::TensorList wanted(outputs, output_count, program.outputs.size(), "outputs");
  for (size_t i = 0; i < input_count; ++i) api::borrow_input(given[i], program.inputs[i], true, context.input(i));
  for (size_t i = 0; i < output_count; ++i) {
    context.destination(i) = {static_cast<std::byte*>(wanted[i].data), wanted[i].size,
                              api::is_on_device(wanted[i], program.outputs[i])};
  }
  context.run({.timed = (flags & KILN_RUN_PROFILE) != 0, .may_compile = (flags & KILN_RUN_NO_COMPILE) == 0});
  deliver(context, wanted, output_count);
}

kiln_status kiln_context_create(kiln_model* model, kiln_context** context, kiln_error** error) {
  return api::guarded(error, [&] {
    api::required(context, "context") = nullptr;
    *context = new kiln_context(api::required(model, "model").model);
  });
}

void kiln_context_retain(kiln_context* context) { api::retain(context); }
void kiln_context_release(kiln_context* context) { api::release(context); }

void kiln_context_cancel(kiln_context* context) {
  if (context) context->context.cancellation().request();
}

void kiln_context_resume(kiln_context* context) {
  if (context) context->context.cancellation().withdraw();
}

kiln_status kiln_run(kiln_context* handle, const kiln_tensor* inputs, size_t input_count, kiln_tensor* outputs,
                     size_t output_count, int32_t flags, kiln_error** error) {
  return api::guarded(error, [&] {
    api::run(api::required(handle, "context").context, inputs, input_count, outputs, output_count, flags);
  });
}

size_t kiln_context_profile_count(const kiln_context* context) {
  return context ? context->context.timings().size() : 0;
}

kiln_status kiln_context_profile(const kiln_context* context, size_t index, kiln_kernel_profile* profile,
                                 kiln_error** error) {
  return api::guarded(error, [&] {
    const std::vector<Context::Timing>& timings = api::required(context, "context").context.timings();
    if (index >= timings.size())
      fail(Status::InvalidArgument, "there is no profile entry {}: the run has {}", index, timings.size());
    const auto& [name, launches, nanoseconds, flops, bytes] = timings[index];
    api::give(profile, "kiln_kernel_profile",
              {.name = name.c_str(), .launches = launches, .nanoseconds = nanoseconds, .flops = flops, .bytes = bytes});
  });
}
