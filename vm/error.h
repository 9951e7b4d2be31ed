#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace kiln {

// The statuses of kiln.h, with the same numbers.
enum class Status : int32_t {
  Ok,
  InvalidArgument,
  IoError,
  InvalidModel,
  Unsupported,
  OutOfRange,
  OutOfMemory,
  DeviceError,
  Internal,
  NotReady,
};

// Every failure travels as this exception until the ABI turns it into a status.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

// Reports a mistake of the user's, or a limit. The message should say what would be right.
template <class... Args>
[[noreturn]] void fail(Status status, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(status, fmt::format(format, std::forward<Args>(args)...));
}

[[noreturn]] void report_bug(const char* broken_invariant);

// States an invariant whose failure is our bug.
inline void ensure(bool holds, const char* invariant) {
  if (!holds) report_bug(invariant);
}

}  // namespace kiln
