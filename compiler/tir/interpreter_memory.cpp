#include "compiler/tir/interpreter_memory.h"

#include "compiler/expr/traverse.h"
#include "vm/error.h"

namespace kiln::tir {

CheckedMemory::CheckedMemory(const Kernel& kernel, const Invocation& invocation) : threads_(kernel.threads) {
  const Substitution sizes = pair_up(kernel.sizes, Exprs(invocation.sizes.begin(), invocation.sizes.end()));
  auto argument = invocation.arguments.begin();
  for (const Buffer& buffer : kernel.buffers) {
    Storage& storage = buffers_.emplace_back(buffer.dtype, buffer.scope);
    if (is_argument(buffer)) {
      storage.elements = static_cast<int64_t>(argument->size()) / size_of(buffer.dtype);
      storage.argument = (argument++)->data();
    } else {
      storage.elements = std::max<int64_t>(hint(substitute(buffer.elements, sizes)), 0);
    }
  }

  const auto address_of = [](const Storage& s) { return s.argument ? static_cast<const void*>(s.argument) : &s; };
  for (const Storage& storage : buffers_) {
    if (storage.scope == Scope::Output || storage.scope == Scope::Shared) histories_[address_of(storage)];
  }
  for (Storage& storage : buffers_) {
    const auto found = histories_.find(address_of(storage));
    if (found == histories_.end()) continue;
    storage.history = &found->second;
    storage.history->resize(std::max<size_t>(storage.history->size(), storage.elements));
  }
}

void CheckedMemory::begin_task(int64_t task) {
  task_ = task;
  pass_barrier();
  for (Storage& storage : buffers_) {
    if (storage.scope == Scope::Input || storage.scope == Scope::Output) continue;
    storage.own.assign(storage.elements * (storage.scope == Scope::Private ? threads_ : 1), std::nullopt);
  }
}

void CheckedMemory::end_task() {
  for (const std::vector<PendingWrite>& batch : batches_) ensure(batch.empty(), "a task waits for all its copies");
}

void CheckedMemory::report(const char* fault, int64_t buffer, int64_t at, int thread) const {
  fail(Status::Internal, "{} at b{}[{}], in thread {} of task {}", fault, buffer, at, thread, task_);
}

CheckedMemory::Storage& CheckedMemory::locate(int64_t buffer, int64_t at, int thread) {
  if (at < 0 || at >= buffers_[buffer].elements) report("an access out of bounds", buffer, at, thread);
  return buffers_[buffer];
}

std::optional<Scalar>& CheckedMemory::own_element(Storage& storage, int64_t at, int thread) const {
  return storage.own[storage.scope == Scope::Private ? at * threads_ + thread : at];
}

// A barrier orders only Shared memory, so for an argument the whole launch is one period.
CheckedMemory::Access CheckedMemory::access(const Storage& storage, int thread) const {
  return {storage.scope == Scope::Shared ? barriers_ : 0, task_ * threads_ + thread};
}

Scalar CheckedMemory::read(int64_t buffer, int64_t at, int thread) {
  Storage& storage = locate(buffer, at, thread);
  if (storage.history) {
    auto& [write, read, is_in_flight] = (*storage.history)[at];
    const Access now = access(storage, thread);
    if (is_in_flight || (write.period == now.period && write.thread != now.thread))
      report("a data race", buffer, at, thread);
    read = {now.period, read.period == now.period && read.thread != now.thread ? kSeveral : now.thread};
  }
  if (storage.argument) return read_scalar(storage.dtype, storage.argument + at * size_of(storage.dtype));
  const std::optional<Scalar>& element = own_element(storage, at, thread);
  if (!element) report("a read of unwritten memory", buffer, at, thread);
  return *element;
}

void CheckedMemory::write(int64_t buffer, int64_t at, int thread, Scalar value) {
  Storage& storage = locate(buffer, at, thread);
  if (storage.history) {
    History& history = (*storage.history)[at];
    const Access now = access(storage, thread);
    for (const Access& earlier : {history.write, history.read}) {
      if (history.is_in_flight || (earlier.period == now.period && earlier.thread != now.thread))
        report("a data race", buffer, at, thread);
    }
    history.write = now;
  }
  if (storage.argument) return write_scalar(storage.dtype, value, storage.argument + at * size_of(storage.dtype));
  own_element(storage, at, thread) = value;
}

void CheckedMemory::start_write(int64_t buffer, int64_t at, int thread, Scalar value) {
  write(buffer, at, thread, value);
  (*buffers_[buffer].history)[at].is_in_flight = true;
  batches_.back().push_back({buffer, at, thread});
}

// Other threads still need a barrier after this to see the values.
void CheckedMemory::await_writes(int64_t unfinished_batches) {
  for (; std::ssize(batches_) > unfinished_batches; batches_.pop_front()) {
    for (const auto [buffer, at, thread] : batches_.front())
      (*buffers_[buffer].history)[at] = {.write = access(buffers_[buffer], thread)};
  }
  batches_.emplace_back();
}

}  // namespace kiln::tir
