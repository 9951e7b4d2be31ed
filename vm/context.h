#pragma once

#include <memory>
#include <span>
#include <vector>

#include "vm/model.h"

namespace kiln {

// One caller's registers and working memory for a model. It repeats a run with the same shapes, or a trip of a loop,
// without allocating or locking.
class Context {
 public:
  // Where an output should go. Without data, a run allocates on the side that `on_device` says.
  struct Destination {
    std::byte* data = nullptr;
    size_t capacity = 0;
    bool on_device = false;
  };

  struct Timing {
    std::string name;
    int64_t launches = 0;
    int64_t nanoseconds = 0;
    int64_t flops = 0;
    int64_t bytes = 0;
  };

  struct Options {
    bool timed = false;
    bool may_compile = true;  // if not, a run that lacks a plan fails with NotReady
  };

  // The queue is one of the model's device, and by default a plain one.
  explicit Context(std::shared_ptr<Model> model, std::unique_ptr<Queue> queue = nullptr);

  const Model& model() const { return *model_; }

  // Set these before each run, and take the outputs after it.
  Array& input(size_t i) { return slots_[i]; }
  Destination& destination(size_t output) { return destinations_[output]; }
  Array& output(size_t i) { return slots_[program_.output_slot(i)]; }

  void use_stream(void* stream) { queue_->use_stream(stream); }
  void run(Options options);
  // Finishes the queue, and fails if a kernel has met an index out of range. A run ends with this.
  void finish();
  // The one part that other threads may use during a run.
  Cancellation& cancellation() { return cancellation_; }

  // Of the latest run, if it was timed.
  const std::vector<Timing>& timings() const { return timings_; }

 private:
  // Device memory that stands in for a slot's own, kept from run to run.
  struct Staging {
    Memory memory;
    size_t capacity = 0;
  };

  // A region's latest plan, with its registers as they are for the latest signature.
  struct Frame {
    PlanCache* plans = nullptr;
    std::vector<const Array*> inputs;
    PlanCache::Handle loaded;
    uint64_t generation = 0;
    SignatureCopy signature;
    std::vector<int64_t> registers;
    std::optional<size_t> first_timing;
    std::vector<std::array<uint32_t, 2>> keys;
    uint32_t calls = 0;  // in this run
  };

  bool kernels_reach(const Array& array) const;
  std::byte* stage(int slot);
  void bind_input(int slot);
  void bind_output(int slot);
  void unstage_output(int slot);
  void fetch_to_host(int slot);
  void select_plan(int region, Frame& frame);
  void call_region(int region);
  void launch(const Program::Region& region, const Frame& frame, int site_index);

  // In random_keys.cpp.
  void draw_keys(const Program::Region& region, Frame& frame);

  // In control_flow.cpp.
  bool is_true(int slot);
  void swap(int a, int b);
  void begin_stack(int index);
  void push(int index, int item_slot);

  std::shared_ptr<Model> model_;
  const Program& program_;
  bool device_is_host_;
  uintptr_t alignment_mask_;
  std::vector<Array> slots_;
  std::vector<Array> fetched_;         // on the host, for the slots whose contents decide a shape
  std::vector<std::byte*> addresses_;  // where kernels find each slot
  std::vector<Staging> staging_;
  std::vector<Destination> destinations_;
  std::vector<Frame> frames_;

  std::byte* arena_ = nullptr;
  std::vector<std::byte*> buffer_arguments_;
  std::vector<int64_t> size_arguments_;
  std::byte condition_{};
  Options options_;
  Cancellation cancellation_;
  std::vector<Timing> timings_;
  std::unique_ptr<Queue> queue_;  // last, so that its work ends before the memory above goes
};

}  // namespace kiln
