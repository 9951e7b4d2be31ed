// A timeline in the Trace Event format, which Perfetto and chrome://tracing open.
#pragma once

#include <kiln/kiln.h>

#include <chrono>
#include <filesystem>
#include <span>
#include <string>

namespace kiln::cli {

using Clock = std::chrono::steady_clock;

class Trace {
 public:
  // Something that has lasted until now.
  void add_phase(const char* name, Clock::time_point start);
  // The profile of a run with KILN_RUN_TRACE that began at `start`.
  void add_launches(std::span<const kiln_kernel_profile> launches, Clock::time_point start);

  void write(const std::filesystem::path& path) const;

 private:
  void add(std::string_view name, Clock::time_point start, std::chrono::nanoseconds length, std::string_view details);

  Clock::time_point origin_ = Clock::now();
  std::string events_;
};

}  // namespace kiln::cli
