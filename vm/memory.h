#pragma once

#include <cstddef>
#include <memory>

namespace kiln {

// Every allocation and every arena offset is a multiple of this: a cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

// Shared ownership of bytes on the host or on a device.
using Memory = std::shared_ptr<std::byte>;

// Uninitialized host memory from mimalloc. Never null, even for no bytes.
Memory allocate_host(size_t bytes);

}  // namespace kiln
