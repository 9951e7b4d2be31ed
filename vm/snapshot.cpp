#include "vm/snapshot.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace kiln {
namespace {

struct Unmap {
  std::byte* start;
  size_t size;
  void operator()(std::byte* /*data*/) const { munmap(start, size); }
};

bool copy_file(int to, int from, size_t size) {
  for (off_t position = 0; position < size;) {
    if (sendfile(to, from, &position, size - position) <= 0) return false;
  }
  return true;
}

}  // namespace

Memory map_in_place(int descriptor, size_t size) {
  void* mapped = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  if (mapped == MAP_FAILED) return nullptr;
  auto* start = static_cast<std::byte*>(mapped);
  return {start, Unmap{start, size}};
}

Memory map_snapshot(int descriptor, size_t size) {
  // Writing past this limit would raise a signal in the host.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > limit.rlim_cur) return nullptr;
  const char* folder = secure_getenv("TMPDIR");
  const int copy = open(folder ? folder : "/var/tmp", O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (copy < 0) return nullptr;
  Memory mapped = copy_file(copy, descriptor, size) ? map_in_place(copy, size) : nullptr;
  close(copy);
  return mapped;
}

// Reading one page also maps some around it, so a margin goes too. Any that are in use come back by themselves.
void page_out(const Array& array) {
  constexpr size_t kMargin = size_t{2} << 20;
  const auto* mapping = std::get_deleter<Unmap>(array.owner);
  if (!mapping) return;
  const size_t first = (array.data - mapping->start) / kMargin * kMargin;
  const size_t end =
      std::min((array.data + array.bytes() - mapping->start) / kMargin * kMargin + kMargin, mapping->size);
  madvise(mapping->start + first, end - first, MADV_DONTNEED);
}

}  // namespace kiln
