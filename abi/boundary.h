#pragma once

#include <atomic>

#include "kiln/kiln.h"
#include "vm/error.h"

// What every function of kiln.h does on the way in and out.
namespace kiln::api {

// Turns the exception in flight into a status, and an error object if the caller wants one.
kiln_status report_exception(kiln_error** error) noexcept;

template <class Body>
kiln_status guarded(kiln_error** error, const Body& body) noexcept {
  if (error) *error = nullptr;
  try {
    body();
    return KILN_OK;
  } catch (...) {
    return report_exception(error);
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  if (!pointer) fail(Status::InvalidArgument, "{} is null", name);
  return *pointer;
}

// The size of a struct that the host passed. A later version may add fields, but the present ones are all needed.
template <class Struct>
size_t checked_size(const Struct& passed, const char* type) {
  if (passed.struct_size < sizeof(Struct)) {
    fail(Status::InvalidArgument, "a {} has struct_size {}: set it to sizeof({})", type, passed.struct_size, type);
  }
  return passed.struct_size;
}

// Fills a struct of the host's, and leaves its struct_size alone.
template <class Struct>
void give(Struct* to, const char* type, Struct value) {
  value.struct_size = checked_size(required(to, type), type);
  *to = value;
}

struct Counted {
  std::atomic<int64_t> references{1};
};

inline void retain(Counted* handle) {
  if (handle) handle->references.fetch_add(1, std::memory_order_relaxed);
}

template <class Handle>
void release(Handle* handle) {
  if (handle && handle->references.fetch_sub(1, std::memory_order_acq_rel) == 1) delete handle;
}

}  // namespace kiln::api
