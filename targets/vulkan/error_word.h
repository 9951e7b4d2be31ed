#pragma once

#include <atomic>

#include "targets/vulkan/heap.h"

namespace kiln::vulkan {

// The word that kernels set on meeting an index out of range. The host reads it where it lies.
class ErrorWord {
 public:
  explicit ErrorWord(Heap& heap)
      : memory_(heap.allocate(Heap::Side::Host, sizeof *word_)),
        word_(new (heap.locate(address()).mapped) std::atomic<uint32_t>(0)) {}

  Address address() const { return address_of(memory_.get()); }
  void set() { *word_ = 1; }
  // Whether it was set since the last call. It writes only if so, as the device may still be using the word.
  bool take() { return *word_ != 0 && word_->exchange(0) != 0; }

 private:
  Memory memory_;
  std::atomic<uint32_t>* word_;
};

}  // namespace kiln::vulkan
