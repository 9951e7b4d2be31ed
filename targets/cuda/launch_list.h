#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "targets/cuda/kernel.h"
#include "vm/error.h"

namespace kiln::cuda {

// Launches that wait to be sent to the driver, as flat arrays that are cheap to compare with an earlier list.
class LaunchList {
 public:
  void add(const Launch& launch, Address error_word) {
    if (launch.tasks > std::numeric_limits<int32_t>::max()) {
      fail(Status::Unsupported, "a kernel needs {} blocks, and CUDA allows fewer than 2^31", launch.tasks);
    }
    kernels_.push_back(static_cast<const LoadedKernel*>(launch.kernel));
    starts_.push_back(words_.size());
    words_.push_back(launch.tasks);
    for (const std::byte* buffer : launch.buffers) words_.push_back(address_of(buffer));
    words_.insert(words_.end(), launch.sizes.begin(), launch.sizes.end());
    words_.push_back(error_word);
  }

  void clear() {
    kernels_.clear();
    starts_.clear();
    words_.clear();
  }

  size_t size() const { return kernels_.size(); }
  const std::vector<const LoadedKernel*>& kernels() const { return kernels_; }

  // These two are for lists of the same kernels.
  bool same_arguments(const LaunchList& other) const { return words_ == other.words_; }
  bool same_arguments(const LaunchList& other, size_t i) const { return std::ranges::equal(words(i), other.words(i)); }

  // Valid until the next call.
  KernelNode node(size_t i) {
    const std::span<const uint64_t> launch = words(i);
    pointers_.clear();
    for (size_t k = 1; k < launch.size(); ++k) pointers_.push_back(&words_[starts_[i] + k]);
    return kernels_[i]->node(launch.front(), pointers_.data());
  }

 private:
  std::span<const uint64_t> words(size_t i) const {
    return {words_.data() + starts_[i], words_.data() + (i + 1 < size() ? starts_[i + 1] : words_.size())};
  }

  std::vector<const LoadedKernel*> kernels_;
  std::vector<size_t> starts_;
  std::vector<uint64_t> words_;  // for each launch its number of blocks, then its parameters
  std::vector<void*> pointers_;
};

}  // namespace kiln::cuda
