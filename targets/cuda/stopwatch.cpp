#include "targets/cuda/stopwatch.h"

#include <algorithm>
#include <cmath>

namespace kiln::cuda {
namespace {

// Keeps the stream busy for some tens of microseconds. By then the host has queued the events and the kernel, and its
// own delays do not fall between them.
constexpr const char* kDelay = R"(
.version 6.0
.target sm_70
.address_size 64
.visible .entry kernel() {
  .reg .pred %early;
  .reg .s64 %now, %until;
  mov.u64 %until, %clock64;
  add.s64 %until, %until, 100000;
again:
  mov.u64 %now, %clock64;
  setp.lt.s64 %early, %now, %until;
  @%early bra again;
  ret;
}
)";

int64_t nanoseconds_between(const Event& first, const Event& second) {
  float milliseconds = 0;
  driver().event_interval(&milliseconds, first.get(), second.get());
  return std::llround(milliseconds * 1e6);
}

}  // namespace

Stopwatch::Stopwatch(const std::shared_ptr<const Gpu>& gpu)
    : delay_(gpu, assemble_image(gpu, {.ptx = kDelay})), before_(gpu), start_(gpu), end_(gpu) {
  for (Event* event : {&before_, &start_, &end_}) driver().event_create(event->receive(), kTimedEvent);
}

int64_t Stopwatch::time(const KernelNode& node, StreamHandle stream) const {
  const Driver& cu = driver();
  launch_node(delay_.node(1, nullptr), stream);
  cu.event_record(before_.get(), stream);
  cu.event_record(start_.get(), stream);
  launch_node(node, stream);
  cu.event_record(end_.get(), stream);
  cu.stream_wait(stream);

  // Two events with nothing between them show what an event itself takes.
  return std::max<int64_t>(nanoseconds_between(start_, end_) - nanoseconds_between(before_, start_), 1);
}

}  // namespace kiln::cuda
