#pragma once

#include <cstddef>
#include <span>

#include "compiler/tir/tir.h"

namespace kiln::tir {

// What a launch gives a kernel.
struct Invocation {
  std::span<const std::span<std::byte>> arguments;
  std::span<const int64_t> sizes;
  int64_t tasks = 0;
};

// The meaning of TIR. It throws an internal error for whatever a device would leave undefined: an access out of
// bounds, a read of the kernel's own memory before a write, a data race between threads or tasks, a barrier that only
// some threads reach, and an Index outside the range that code generators assume. Returns false if a `checked` failed.
bool interpret(const Kernel& kernel, const Invocation& invocation);

}  // namespace kiln::tir
