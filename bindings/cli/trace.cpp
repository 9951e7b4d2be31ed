#include "trace.h"

#include <fmt/format.h>

#include "files.h"
#include "text.h"

namespace kiln::cli {
namespace {

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

double microseconds(std::chrono::duration<double, std::micro> time) { return time.count(); }

}  // namespace

void Trace::add(std::string_view name, Clock::time_point start, std::chrono::nanoseconds length,
                std::string_view details) {
  events_ +=
      fmt::format(R"(,{}{{"name": {}, "ph": "X", "pid": 1, "tid": 1, "ts": {:.3f}, "dur": {:.3f}, "args": {{{}}}}})",
                  '\n', json_string(name), microseconds(start - origin_), microseconds(length), details);
}

void Trace::add_phase(const char* name, Clock::time_point start) { add(name, start, Clock::now() - start, ""); }

void Trace::add_launches(std::span<const kiln_kernel_profile> launches, Clock::time_point start) {
  for (const kiln_kernel_profile& launch : launches) {
    add(launch.name, start + std::chrono::nanoseconds(launch.start_nanoseconds),
        std::chrono::nanoseconds(launch.nanoseconds),
        fmt::format(R"("flops": {}, "bytes": {})", launch.flops, launch.bytes));
  }
}

void Trace::write(const std::filesystem::path& path) const {
  constexpr std::string_view kHead = R"({"displayTimeUnit": "ns", "traceEvents": [
{"name": "process_name", "ph": "M", "pid": 1, "args": {"name": "kiln bench"}})";
  write_file(path, {kHead, events_, "\n]}\n"});
}

}  // namespace kiln::cli
