#include <algorithm>

#include "abi/handles.h"
#include "abi/tensors.h"
#include "targets/cuda/device.h"

using namespace kiln;

namespace {

void transfer(kiln_runtime& runtime, const Array& from, const Array& to) {
  if (runtime.device->is_host() || (!from.on_device && !to.on_device)) {
    std::copy_n(from.data, from.bytes(), to.data);
    return;
  }
  const std::scoped_lock lock(runtime.transfer_mutex);
  if (!runtime.transfers) runtime.transfers = runtime.device->make_queue();
  Queue& queue = *runtime.transfers;
  if (!from.on_device) {
    queue.upload(to.data, from.data, from.bytes());
  } else if (!to.on_device) {
    queue.download(to.data, from.data, from.bytes());
  } else {
    queue.copy(to.data, from.data, from.bytes());
  }
  ensure(queue.finish(), "a transfer reads no indices");
}

}  // namespace

kiln_status kiln_runtime_device_info(const kiln_runtime* runtime, kiln_device_info* info, kiln_error** error) {
  return api::guarded(error, [&] {
    const Device& device = *api::required(runtime, "runtime").device;
    kiln_device_info value{.type = device.is_host() ? KILN_DEVICE_CPU : KILN_DEVICE_OTHER};
    if (const auto* cuda = dynamic_cast<const CudaDevice*>(&device)) {
      value = {.type = KILN_DEVICE_CUDA, .index = cuda->properties().ordinal};
    }
    api::give(info, "kiln_device_info", value);
  });
}

kiln_status kiln_copy(kiln_runtime* handle, const kiln_tensor* source, kiln_tensor* destination, kiln_error** error) {
  return api::guarded(error, [&] {
    kiln_runtime& runtime = api::required(handle, "runtime");
    api::checked_size(api::required(source, "source"), "kiln_tensor");
    api::checked_size(api::required(destination, "destination"), "kiln_tensor");
    Array from;
    api::borrow_input(*source, {.name = "source"}, true, from);

    Array to = from;
    to.on_device = api::is_on_device(*destination, {.name = "destination"});
    to.data = static_cast<std::byte*>(destination->data);
    std::unique_ptr<kiln_buffer> buffer;
    if (!to.data) {
      buffer = std::make_unique<kiln_buffer>();
      buffer->memory = to.on_device ? runtime.device->allocate(to.bytes()) : allocate_host(to.bytes());
      to.data = buffer->memory.get();
    } else if (destination->size < to.bytes()) {
      fail(Status::InvalidArgument, "the source is {} and needs {} bytes, but the destination has {}",
           type_text(to.dtype, to.shape()), to.bytes(), destination->size);
    }
    if (to.bytes() > 0) transfer(runtime, from, to);

    destination->dtype = source->dtype;
    destination->rank = to.rank;
    std::ranges::copy(to.shape(), destination->shape);
    if (!buffer) return;
    destination->data = to.data;
    destination->size = to.bytes();
    destination->buffer = buffer.release();
  });
}

kiln_status kiln_context_set_stream(kiln_context* context, void* stream, kiln_error** error) {
  return api::guarded(error, [&] { api::required(context, "context").context.use_stream(stream); });
}
