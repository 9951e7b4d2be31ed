#pragma once

#include <cstddef>
#include <span>

#include "compiler/tir/tir.h"

namespace kiln::tir {

// The meaning of TIR, one element at a time. It reports a bug for an access out of bounds, a read of an element of
// the kernel's own memory that nothing wrote, or a variable outside its range. Returns false if a `checked` failed.
bool interpret(const Kernel& kernel, std::span<std::byte* const> arguments, std::span<const int64_t> sizes);

}  // namespace kiln::tir
