#include <new>
#include <string>

#include "abi/boundary.h"
#include "vm/cancellation.h"

struct kiln_error {
  kiln_status status;
  const char* message;
  std::string storage;
};

namespace kiln::api {
namespace {

static_assert(static_cast<int>(Status::InvalidArgument) == KILN_INVALID_ARGUMENT &&
              static_cast<int>(Status::NotReady) == KILN_NOT_READY);

// Given out when there is not even the memory for an error.
kiln_error out_of_memory{KILN_OUT_OF_MEMORY, "out of memory"};

kiln_status report(kiln_status status, const char* prefix, const char* message, kiln_error** error) noexcept {
  if (!error) return status;
  try {
    *error = new kiln_error{status, nullptr, std::string(prefix) + message};
    (*error)->message = (*error)->storage.c_str();
  } catch (const std::bad_alloc&) {
    *error = &out_of_memory;
  }
  return (*error)->status;
}

}  // namespace

kiln_status report_exception(kiln_error** error) noexcept {
  try {
    throw;
  } catch (const Error& e) {
    return report(static_cast<kiln_status>(e.status()), "", e.what(), error);
  } catch (const Cancelled&) {
    return report(KILN_CANCELLED, "", "the run was cancelled", error);
  } catch (const std::bad_alloc&) {
    return report(KILN_OUT_OF_MEMORY, "", "out of memory", error);
  } catch (const std::exception& e) {
    return report(KILN_INTERNAL, "bug in kiln: ", e.what(), error);
  } catch (...) {
    return report(KILN_INVALID_ARGUMENT, "", "a callback threw an exception", error);
  }
}

}  // namespace kiln::api

kiln_status kiln_error_status(const kiln_error* error) { return error ? error->status : KILN_OK; }
const char* kiln_error_message(const kiln_error* error) { return error ? error->message : ""; }

void kiln_error_release(kiln_error* error) {
  if (error != &kiln::api::out_of_memory) delete error;
}
