#pragma once

#ifdef __linux__
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdint>

namespace kiln {

// The workers that are asleep, as bits of a futex. One system call wakes just those that a run has tasks for, and
// none is made if they are all awake or already waking. Workers count from 1; those from 32 on share a bit.
class Sleepers {
 public:
  // Returns once `worker` is woken, or at once if `ready` holds.
  void sleep(int worker, const auto& ready) {
    const uint32_t bit = bit_of(worker);
    uint32_t seen = bits_.fetch_or(bit) | bit;
    // With the fence in wake_up_to: either the waker sees the bit, or `ready` sees what the waker stored.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    while ((seen & bit) != 0 && !ready()) {
      wait(seen, bit);
      seen = bits_.load();
    }
  }

  // Wakes workers 1 to `last_worker`. Call it after making them ready.
  void wake_up_to(int last_worker) {
    const uint32_t wanted = bit_of(last_worker) * 2 - 1;
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if ((bits_.load(std::memory_order_relaxed) & wanted) == 0) return;
    bits_.fetch_and(~wanted);
    wake(wanted);
  }

 private:
  static uint32_t bit_of(int worker) { return uint32_t{1} << (std::clamp(worker, 1, 32) - 1); }

#ifdef __linux__
  void wait(uint32_t seen, uint32_t bit) { futex(FUTEX_WAIT_BITSET_PRIVATE, seen, bit); }
  void wake(uint32_t wanted) { futex(FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, wanted); }

  void futex(int operation, uint32_t value, uint32_t bits) {
    syscall(SYS_futex, &bits_, operation, value, nullptr, nullptr, bits);
  }
#else
  // Elsewhere all wake, and those whose bit is still set go back to sleep.
  void wait(uint32_t seen, uint32_t /*bit*/) { bits_.wait(seen); }
  void wake(uint32_t /*wanted*/) { bits_.notify_all(); }
#endif

  std::atomic<uint32_t> bits_ = 0;
};

}  // namespace kiln
