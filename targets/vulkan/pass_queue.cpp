#include "targets/vulkan/pass_queue.h"

#include <list>
#include <utility>

#include "targets/vulkan/commands.h"
#include "targets/vulkan/error_word.h"
#include "targets/vulkan/queue.h"

namespace kiln::vulkan {
namespace {

class KeepingQueue final : public PassQueue {
 public:
  KeepingQueue(std::shared_ptr<const Gpu> gpu, std::shared_ptr<Heap> heap, const KeepingQueue* sibling)
      : gpu_(std::move(gpu)), heap_(std::move(heap)), error_word_(*heap_) {
    if (!sibling) return;
    if (sibling->heap_ != heap_) fail(Status::InvalidArgument, "passes of different runtimes cannot share memory");
    arena_ = sibling->arena_;
  }

  std::byte* reserve(size_t arena_bytes, size_t /*scratch_bytes*/) override {
    if (!arena_.memory || arena_.capacity < arena_bytes) {
      if (!batch_.steps.empty() || !parts_.empty()) earlier_arenas_.push_back(arena_.memory);
      arena_ = {heap_->allocate(Heap::Side::Device, arena_bytes), arena_bytes};
    }
    return arena_.memory.get();
  }

  void launch(const Launch& launch) override {
    if (launch.kernel->is_fallback()) {
      fail(Status::Unsupported,
           "the model cannot be a pass, as the kernel \"{}\" must run on the CPU: it needs float64 or is past a limit "
           "of the device",
           launch.name);
    }
    batch_.add_launch(launch, error_word_.address());
    checks_ranges_ |= batch_.steps.back().pipeline->checks_ranges();
  }

  void upload(std::byte* to, const std::byte* from, size_t bytes) override {
    const std::unique_ptr<Queue> queue = make_batch_queue(gpu_, heap_, nullptr);
    queue->upload(to, from, bytes);
    ensure(queue->finish(), "a transfer reads no indices");
  }

  void download(std::byte*, const std::byte*, size_t) override { report_bug("a pass sends nothing to the host"); }
  int64_t time(const Launch&) override { report_bug("a pass is not timed"); }
  void copy(std::byte* to, const std::byte* from, size_t bytes) override { batch_.add_copy(to, from, bytes); }

  bool finish() override {
    if (!batch_.steps.empty()) parts_.emplace_back(*gpu_, *heap_, std::exchange(batch_, {}));
    return !error_word_.take();
  }

  void record(void* command_buffer) const override {
    auto* const target = static_cast<VkCommandBuffer>(command_buffer);
    for (const Commands& part : parts_) {
      // Even the first part needs it, as an earlier frame may still be using the arena.
      record_barrier(*gpu_, target, kKernels | kCopies, kKernels | kCopies);
      part.record(target);
    }
    if (checks_ranges_) record_barrier(*gpu_, target, kKernels, kHost);
  }

 private:
  std::shared_ptr<const Gpu> gpu_;
  std::shared_ptr<Heap> heap_;
  ErrorWord error_word_;
  Slab arena_;
  std::vector<Memory> earlier_arenas_;
  Batch batch_;
  std::list<Commands> parts_;
  bool checks_ranges_ = false;
};

}  // namespace

std::unique_ptr<PassQueue> make_pass_queue(std::shared_ptr<const Gpu> gpu, std::shared_ptr<Heap> heap,
                                           const PassQueue* sibling) {
  return std::make_unique<KeepingQueue>(std::move(gpu), std::move(heap), static_cast<const KeepingQueue*>(sibling));
}

}  // namespace kiln::vulkan
