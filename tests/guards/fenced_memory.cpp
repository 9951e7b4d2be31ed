#include "tests/guards/fenced_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace kiln::test {
namespace {

size_t page_size() { return sysconf(_SC_PAGESIZE); }

// As a float of any width these are NaN, a huge number and a negative one, so a result that uses one shows it.
std::byte poison_for(Placement placement) {
  constexpr std::byte kPoisons[] = {std::byte{0xFF}, std::byte{0x7B}, std::byte{0xC5}};
  return kPoisons[static_cast<int>(placement)];
}

}  // namespace

FencedMemory::FencedMemory(size_t size, size_t alignment, Placement placement)
    : size_(size), room_((size + alignment) / page_size() * page_size() + page_size()), poison_(poison_for(placement)) {
  void* pages = mmap(nullptr, room_ + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return;
  start_ = static_cast<std::byte*>(pages) + page_size();
  if (mprotect(start_, room_, PROT_READ | PROT_WRITE) != 0) report_and_abort("cannot open pages between fences");
  std::fill_n(start_, room_, poison_);
  data_ = start_;
  if (placement == Placement::AtEnd) data_ += (room_ - size) / alignment * alignment;
  if (placement == Placement::Unaligned) data_ += alignment;
}

FencedMemory::~FencedMemory() {
  if (!start_) return;
  const auto is_poison = [&](std::byte b) { return b == poison_; };
  if (!std::all_of(start_, data_, is_poison) || !std::all_of(data_ + size_, start_ + room_, is_poison))
    report_and_abort("memory beside a buffer was written");
  munmap(start_ - page_size(), room_ + 2 * page_size());
}

void FencedMemory::make_read_only() const { mprotect(start_, room_, PROT_READ); }

void report_and_abort(const char* fault) {
  std::fprintf(stderr, "guards: %s\n", fault);
  std::abort();
}

}  // namespace kiln::test
