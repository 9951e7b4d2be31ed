#pragma once

#include <memory>
#include <utility>

#include "targets/cuda/driver.h"

namespace kiln::cuda {

// A reference to a GPU's primary context, which the host's own CUDA code shares. All that was made in it holds one.
class Gpu {
 public:
  explicit Gpu(Ordinal device) : device_(device) { driver().context_retain(&context_, device); }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() { driver().context_release.unchecked(device_); }

  // Makes the context current on this thread, and afterwards restores what the host had.
  class Current {
   public:
    explicit Current(const Gpu& gpu) { driver().context_push(gpu.context_); }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() { pop(); }
  };

  // For destructors, which have nobody to report to. Such a call fails only once the context is lost, which every
  // later run reports, or the process is ending.
  template <class Handle>
  void clean_up(const Entry<Handle>& entry, Handle handle) const noexcept {
    if (driver().context_push.unchecked(context_) != kSuccess) return;
    entry.unchecked(handle);
    pop();
  }

 private:
  static void pop() noexcept {
    ContextHandle popped = nullptr;
    driver().context_pop.unchecked(&popped);
  }

  Ordinal device_;
  ContextHandle context_ = nullptr;
};

// Destroys an object of the driver's when it goes.
template <class Handle, Entry<Handle> Driver::* destroy>
class Owned {
 public:
  explicit Owned(std::shared_ptr<const Gpu> gpu) : gpu_(std::move(gpu)) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle_) gpu_->clean_up(driver().*destroy, handle_);
  }

  Handle get() const { return handle_; }
  // For the call that creates the object.
  Handle* receive() { return &handle_; }

 private:
  std::shared_ptr<const Gpu> gpu_;
  Handle handle_ = nullptr;
};

using Event = Owned<EventHandle, &Driver::event_destroy>;
using Executable = Owned<ExecutableHandle, &Driver::executable_destroy>;
using Graph = Owned<GraphHandle, &Driver::graph_destroy>;
using Link = Owned<LinkHandle, &Driver::link_destroy>;
using Module = Owned<ModuleHandle, &Driver::module_unload>;
using Stream = Owned<StreamHandle, &Driver::stream_destroy>;

}  // namespace kiln::cuda
