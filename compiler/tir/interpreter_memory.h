#pragma once

#include <deque>
#include <map>
#include <vector>

#include "compiler/expr/scalar.h"
#include "compiler/tir/interpreter.h"

namespace kiln::tir {

// The buffers of a kernel that is being interpreted. Each element remembers who touched it last, so a race is found
// in whatever order the threads and tasks happen to run.
class CheckedMemory {
 public:
  CheckedMemory(const Kernel& kernel, const Invocation& invocation);

  // Forgets the contents of all but the arguments.
  void begin_task(int64_t task);
  void end_task();
  void pass_barrier() { ++barriers_; }

  Scalar read(int64_t buffer, int64_t at, int thread);
  void write(int64_t buffer, int64_t at, int thread, Scalar value);

  // An asynchronous write, which may happen at any time until its thread has waited for its batch.
  void start_write(int64_t buffer, int64_t at, int thread, Scalar value);
  void await_writes(int64_t unfinished_batches);

 private:
  // Accesses conflict if different threads make them in one period.
  struct Access {
    int64_t period = -1;
    int64_t thread = 0;  // numbered across all tasks, or kSeveral
  };
  static constexpr int64_t kSeveral = -1;

  struct History {
    Access write;
    Access read;
    bool is_in_flight = false;
  };

  struct PendingWrite {
    int64_t buffer;
    int64_t at;
    int thread;
  };

  struct Storage {
    DType dtype;
    Scope scope;
    int64_t elements;
    std::byte* argument = nullptr;
    std::vector<std::optional<Scalar>> own;   // unless it is an argument; for each thread if it is Private
    std::vector<History>* history = nullptr;  // if there can be a race
  };

  Storage& locate(int64_t buffer, int64_t at, int thread);
  std::optional<Scalar>& own_element(Storage& storage, int64_t at, int thread) const;
  Access access(const Storage& storage, int thread) const;
  [[noreturn]] void report(const char* fault, int64_t buffer, int64_t at, int thread) const;

  int64_t threads_;
  std::vector<Storage> buffers_;
  std::map<const void*, std::vector<History>> histories_;  // by address, as arguments may be views of one buffer
  std::deque<std::vector<PendingWrite>> batches_{1};       // the last is still open
  int64_t task_ = 0;
  int64_t barriers_ = 0;
};

}  // namespace kiln::tir
