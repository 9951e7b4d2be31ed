// A forked child has its parent's memory but only one of its threads. If another was inside kiln, or a GPU driver had
// some of its own, the child could wait for them for ever, so it gets an error instead. The GIL guards all of this.
#pragma once

namespace kiln::python {

void watch_forks();

// Lasts while a thread is inside kiln without the GIL.
class CallInFlight {
 public:
  CallInFlight();
  ~CallInFlight();
  CallInFlight(const CallInFlight&) = delete;
  CallInFlight& operator=(const CallInFlight&) = delete;
};

// Throws if an ancestor had loaded them. A child that keeps to the CPU is not harmed by that.
void before_loading_drivers();
void after_opening_gpu();

// Whether this process must keep out of the library altogether.
bool is_spoiled_by_fork();
[[noreturn]] void refuse_after_fork();

}  // namespace kiln::python
