#include "targets/cuda/queue.h"

#include <cstring>
#include <optional>
#include <utility>

#include "targets/cuda/graph_cache.h"
#include "targets/cuda/stopwatch.h"
#include "vm/integer.h"

namespace kiln::cuda {
namespace {

// Transfers that do not fit go through the driver's own staging, whose set-up they are long enough to pay for.
constexpr size_t kStagingBytes = size_t{4} << 20;
// A long loop gives the GPU something to do before it ends.
constexpr size_t kMostPendingLaunches = 4096;

// Holds launches back until a transfer or a wait needs them, so that they go to the driver together.
class StreamQueue final : public Queue {
 public:
  explicit StreamQueue(const Resources& resources)
      : resources_(resources),
        own_stream_(resources.gpu),
        error_memory_(resources.pinned_memory->allocate(sizeof(uint32_t))),
        graphs_(resources.gpu) {
    const Gpu::Current current(gpu());
    driver().stream_create(own_stream_.receive(), kOrderedWithLegacyStream);
    driver().pinned_address(&error_address_, error_memory_.get(), 0);
    stream_ = own_stream_.get();
    error_word() = 0;
  }

  ~StreamQueue() override {
    if (busy_) gpu().clean_up(driver().stream_wait, stream_);
  }

  void use_stream(void* stream) override { stream_ = stream ? static_cast<StreamHandle>(stream) : own_stream_.get(); }

  // Threads on a GPU keep their scratch in registers and shared memory.
  std::byte* reserve(size_t arena_bytes, size_t /*scratch_bytes*/) override {
    if (arena_bytes > arena_bytes_) {
      if (busy_ || pending_.size() > 0) retired_.push_back(arena_);
      arena_ = nullptr;
      arena_bytes_ = 0;
      arena_ = resources_.device_memory->allocate(arena_bytes);
      arena_bytes_ = arena_bytes;
    }
    return arena_.get();
  }

  void launch(const Launch& launch) override {
    pending_.add(launch, error_address_);
    if (pending_.size() == kMostPendingLaunches) in_order([] {});
  }

  void upload(std::byte* to, const std::byte* from, size_t bytes) override {
    if (bytes == 0) return;
    std::byte* staged = stage(bytes);
    if (staged) std::memcpy(staged, from, bytes);
    in_order([&] { driver().upload(address_of(to), staged ? staged : from, bytes, stream_); });
  }

  void download(std::byte* to, const std::byte* from, size_t bytes) override {
    if (bytes == 0) return;
    std::byte* staged = stage(bytes);
    in_order([&] { driver().download(staged ? staged : to, address_of(from), bytes, stream_); });
    if (staged) arrivals_.push_back({to, staged, bytes});
  }

  void copy(std::byte* to, const std::byte* from, size_t bytes) override {
    if (bytes > 0) in_order([&] { driver().copy(address_of(to), address_of(from), bytes, stream_); });
  }

  bool finish() override {
    if (busy_ || pending_.size() > 0) in_order([&] { driver().stream_wait(stream_); });
    for (const auto [to, staged, bytes] : arrivals_) std::memcpy(to, staged, bytes);
    const bool in_range = error_word() == 0;
    become_idle();
    return in_range;
  }

  int64_t time(const Launch& launch) override {
    LaunchList alone;
    alone.add(launch, error_address_);
    int64_t nanoseconds = 0;
    in_order([&] {
      if (!stopwatch_) stopwatch_.emplace(resources_.gpu);
      nanoseconds = stopwatch_->time(alone.node(0), stream_);
    });
    return nanoseconds;
  }

 private:
  // A download that is the host's once the stream has finished.
  struct Arrival {
    std::byte* to;
    const std::byte* staged;
    size_t bytes;
  };

  const Gpu& gpu() const { return *resources_.gpu; }
  volatile uint32_t& error_word() const { return *reinterpret_cast<volatile uint32_t*>(error_memory_.get()); }

  // Sends the pending launches and then the work. A failure leaves nothing running and nothing to do.
  template <class Work>
  void in_order(const Work& work) {
    try {
      const Gpu::Current current(gpu());
      busy_ = true;
      graphs_.submit(pending_, stream_);
      pending_.clear();
      work();
    } catch (...) {
      gpu().clean_up(driver().stream_wait, stream_);
      become_idle();
      throw;
    }
  }

  void become_idle() {
    busy_ = false;
    pending_.clear();
    arrivals_.clear();
    retired_.clear();
    staged_bytes_ = 0;
    error_word() = 0;
  }

  // Pinned memory that is this transfer's until the stream has finished, or null if too little is left.
  std::byte* stage(size_t bytes) {
    if (bytes > kStagingBytes - staged_bytes_) return nullptr;
    if (!staging_) staging_ = resources_.pinned_memory->allocate(kStagingBytes);
    return staging_.get() + std::exchange(staged_bytes_, staged_bytes_ + round_up(bytes, kAlignment));
  }

  Resources resources_;
  Stream own_stream_;
  StreamHandle stream_ = nullptr;
  bool busy_ = false;  // whether the stream may have work of ours

  Memory error_memory_;  // pinned, so that kernels write it and the host reads it without a transfer
  Address error_address_ = 0;

  Memory arena_;
  size_t arena_bytes_ = 0;
  std::vector<Memory> retired_;  // earlier arenas, which unfinished work uses

  Memory staging_;
  size_t staged_bytes_ = 0;
  std::vector<Arrival> arrivals_;

  LaunchList pending_;
  GraphCache graphs_;
  std::optional<Stopwatch> stopwatch_;
};

}  // namespace

std::unique_ptr<Queue> make_stream_queue(const Resources& resources) {
  return std::make_unique<StreamQueue>(resources);
}

}  // namespace kiln::cuda
