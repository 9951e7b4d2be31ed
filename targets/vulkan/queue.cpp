#include "targets/vulkan/queue.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <list>
#include <utility>

#include "targets/vulkan/error_word.h"
#include "targets/vulkan/recording.h"

namespace kiln::vulkan {
namespace {

// Transfers of more than this in one batch take several submissions, which bounds the staging memory.
constexpr size_t kMostStagedBytes = size_t{256} << 20;
constexpr size_t kMostRecordings = 16;

class BatchQueue final : public Queue {
 public:
  BatchQueue(std::shared_ptr<const Gpu> gpu, std::shared_ptr<Heap> heap, std::shared_ptr<Device> host)
      : gpu_(std::move(gpu)),
        heap_(std::move(heap)),
        host_(std::move(host)),
        error_word_(*heap_),
        pool_(*gpu_, gpu_->vk.vkCreateCommandPool, gpu_->vk.vkDestroyCommandPool,
              VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                      .queueFamilyIndex = gpu_->adapter.queue_family},
              "create a command pool"),
        fence_(*gpu_, gpu_->vk.vkCreateFence, gpu_->vk.vkDestroyFence,
               VkFenceCreateInfo{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "create a fence") {}

  std::byte* reserve(size_t arena_bytes, size_t scratch_bytes) override {
    scratch_bytes_ = scratch_bytes;
    if (arena_bytes > arena_.capacity && !batch_.steps.empty()) held_.push_back(std::move(arena_.memory));
    return fit(arena_, Heap::Side::Device, arena_bytes).get();
  }

  void launch(const Launch& launch) override {
    if (launch.kernel->is_fallback()) return launch_on_host(launch);
    batch_.add_launch(launch, error_word_.address());
  }

  void upload(std::byte* to, const std::byte* from, size_t bytes) override {
    stage(bytes, [&](const Memory& staging, size_t offset, size_t size) {
      std::memcpy(mapped(staging), from + offset, size);
      copy(to + offset, staging.get(), size);
    });
  }

  void download(std::byte* to, const std::byte* from, size_t bytes) override {
    stage(bytes, [&](const Memory& staging, size_t offset, size_t size) {
      copy(staging.get(), from + offset, size);
      deliveries_.push_back({to + offset, mapped(staging), size});
    });
  }

  void copy(std::byte* to, const std::byte* from, size_t bytes) override { batch_.add_copy(to, from, bytes); }

  bool finish() override {
    submit();
    return !error_word_.take();
  }

  int64_t time(const Launch& timed) override {
    submit();
    const uint32_t bits = gpu_->adapter.timestamp_bits;
    if (timed.kernel->is_fallback() || bits == 0) {
      const auto start = std::chrono::steady_clock::now();
      launch(timed);
      submit();
      return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    }
    const VkQueryPoolCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = 2};
    const Owned<VkQueryPool> queries(*gpu_, gpu_->vk.vkCreateQueryPool, gpu_->vk.vkDestroyQueryPool, info,
                                     "create timestamps");
    launch(timed);
    const Recording recording(*gpu_, *heap_, *pool_, std::exchange(batch_, {}), *queries);
    gpu_->run(recording.commands(), *fence_);
    uint64_t ticks[2];
    check(gpu_->vk.vkGetQueryPoolResults(gpu_->handle, *queries, 0, 2, sizeof ticks, ticks, sizeof ticks[0],
                                         VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "read timestamps");
    const uint64_t elapsed = (ticks[1] - ticks[0]) & (UINT64_MAX >> (64 - bits));
    return static_cast<int64_t>(static_cast<double>(elapsed) * gpu_->adapter.properties.limits.timestampPeriod);
  }

 private:
  // Where a download goes once the device has finished.
  struct Delivery {
    std::byte* to;
    const std::byte* from;
    size_t bytes;
  };

  std::byte* mapped(const Memory& memory) const { return heap_->locate(address_of(memory.get())).mapped; }

  const Memory& fit(Slab& slab, Heap::Side side, size_t bytes) {
    if (!slab.memory || slab.capacity < bytes) {
      slab = {};
      slab = {heap_->allocate(side, bytes), bytes};
    }
    return slab.memory;
  }

  // The nth transfer of every batch passes through the same memory, so that equal runs make equal batches.
  void stage(size_t bytes, const auto& transfer) {
    const size_t piece = std::min<size_t>(kMostStagedBytes, gpu_->description.allocation_bytes);
    for (size_t offset = 0; offset < bytes; offset += piece) {
      const size_t size = std::min(bytes - offset, piece);
      if (staged_bytes_ + size > kMostStagedBytes) submit();
      if (transfers_ == staging_.size()) staging_.emplace_back();
      transfer(fit(staging_[transfers_], Heap::Side::Host, size), offset, size);
      transfers_ += 1;
      staged_bytes_ += size;
    }
  }

  const Recording& recording_of_batch() {
    const auto found = std::ranges::find(recordings_, batch_, &Recording::batch);
    if (found != recordings_.end()) {
      recordings_.splice(recordings_.begin(), recordings_, found);
    } else {
      if (recordings_.size() == kMostRecordings) recordings_.pop_back();
      recordings_.emplace_front(*gpu_, *heap_, *pool_, batch_);
    }
    return recordings_.front();
  }

  void submit() {
    if (batch_.steps.empty()) return;
    try {
      gpu_->run(recording_of_batch().commands(), *fence_);
    } catch (...) {
      start_batch();
      throw;
    }
    for (const auto [to, from, bytes] : deliveries_) std::memcpy(to, from, bytes);
    start_batch();
  }

  void start_batch() {
    batch_.clear();
    deliveries_.clear();
    held_.clear();
    transfers_ = 0;
    staged_bytes_ = 0;
  }

  // Written buffers come down too, as the kernel may write only a part of one.
  void launch_on_host(const Launch& launch) {
    const auto& kernel = static_cast<const FallbackKernel&>(*launch.kernel);
    std::vector<Memory> copies;
    std::vector<std::byte*> buffers;
    for (size_t i = 0; i < launch.buffers.size(); ++i) {
      buffers.push_back(copies.emplace_back(host_->allocate(launch.bytes(i))).get());
    }
    for (size_t i = 0; i < buffers.size(); ++i) {
      download(buffers[i], launch.buffers[i], launch.bytes(i));
      held_.push_back(copies[i]);
    }
    submit();

    if (!host_queue_) host_queue_ = host_->make_queue();
    host_queue_->reserve(0, scratch_bytes_);
    Launch on_host = launch;
    on_host.kernel = kernel.on_host.get();
    on_host.buffers = buffers;
    host_queue_->launch(on_host);
    if (!host_queue_->finish()) error_word_.set();

    for (size_t i = 0; i < buffers.size(); ++i) {
      if (kernel.access[i] == Image::kWritten) upload(launch.buffers[i], buffers[i], launch.bytes(i));
    }
  }

  std::shared_ptr<const Gpu> gpu_;
  std::shared_ptr<Heap> heap_;
  std::shared_ptr<Device> host_;
  std::unique_ptr<Queue> host_queue_;
  size_t scratch_bytes_ = 0;

  ErrorWord error_word_;
  Slab arena_;
  std::vector<Slab> staging_;

  // What has gathered since the last submission.
  Batch batch_;
  std::vector<Delivery> deliveries_;
  std::vector<Memory> held_;  // that only the batch may still need
  size_t transfers_ = 0;
  size_t staged_bytes_ = 0;

  Owned<VkCommandPool> pool_;
  Owned<VkFence> fence_;
  std::list<Recording> recordings_;  // the latest first
};

}  // namespace

std::unique_ptr<Queue> make_batch_queue(std::shared_ptr<const Gpu> gpu, std::shared_ptr<Heap> heap,
                                        std::shared_ptr<Device> host) {
  return std::make_unique<BatchQueue>(std::move(gpu), std::move(heap), std::move(host));
}

}  // namespace kiln::vulkan
