#pragma once

#include <cstddef>

namespace kiln::test {

// Where a block lies in its pages, which have an inaccessible page on each side.
enum class Placement : unsigned char {
  AtStart,
  AtEnd,      // as near to it as the alignment allows
  Unaligned,  // one unit of alignment after the start
};

// Memory that faults when it is overrun. All its pages start out poisoned, and the part outside the block must
// still be so when it is freed.
class FencedMemory {
 public:
  FencedMemory(size_t size, size_t alignment, Placement placement);
  FencedMemory(const FencedMemory&) = delete;
  FencedMemory& operator=(const FencedMemory&) = delete;
  ~FencedMemory();

  // Null if there is no memory.
  std::byte* data() const { return data_; }
  void make_read_only() const;

 private:
  size_t size_;
  size_t room_;  // between the fences
  std::byte poison_;
  std::byte* start_ = nullptr;
  std::byte* data_ = nullptr;
};

[[noreturn]] void report_and_abort(const char* fault);

}  // namespace kiln::test
