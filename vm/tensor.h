#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vm/dtype.h"
#include "vm/memory.h"

namespace kiln {

inline constexpr int kMaxRank = 12;
inline constexpr int64_t kMaxTensorBytes = int64_t{1} << 40;

// A dense row-major tensor at run time. Copying one shares its data and allocates nothing.
struct Array {
  DType dtype = DType::Float32;
  int rank = 0;
  bool on_device = false;
  std::array<int64_t, kMaxRank> dims{};
  std::byte* data = nullptr;  // may be unaligned where it points into a model file
  Memory owner;               // null where the data is borrowed

  // An array with no data yet. Refuses more than kMaxRank axes, negative sizes and more than kMaxTensorBytes.
  static Array describe(DType dtype, std::span<const int64_t> shape);
  // The same, with uninitialized host memory.
  static Array allocate(DType dtype, std::span<const int64_t> shape, const Allocator& allocator = {});

  std::span<const int64_t> shape() const { return {dims.data(), static_cast<size_t>(rank)}; }
  int64_t elements() const {
    int64_t count = 1;
    for (const int64_t size : shape()) count *= size;
    return count;
  }
  size_t bytes() const { return is_nibble(dtype) ? (elements() + 1) / 2 : elements() * size_of(dtype); }
};

inline bool is_aligned(const Array& array) {
  return (reinterpret_cast<uintptr_t>(array.data) & (size_of(array.dtype) - 1)) == 0;
}

// Whether the sizes are not negative and, leaving out any zeros, come to at most kMaxTensorBytes.
inline bool within_limits(DType dtype, std::span<const int64_t> shape) {
  int64_t bytes = size_of(dtype);
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, size == 0 ? 1 : size, &bytes)) return false;
  }
  return bytes <= kMaxTensorBytes;
}

// For messages: "float32[1, 16, 384]".
std::string type_text(DType dtype, std::span<const int64_t> shape);

// What a model declares about one of its inputs or outputs.
struct Port {
  struct Dim {
    int64_t size = -1;  // negative if free
    std::string name;
    // For a free size. A dynamic one is a symbol from the first plan on. Runs outside the range are refused.
    bool is_dynamic = false;
    int64_t least = 0;
    int64_t most = kMaxTensorBytes;
    int64_t typical = 0;  // what a dynamic size's plan is tuned for, or 0 for the size in the first call
  };
  std::string name;
  std::optional<DType> dtype;
  std::optional<std::vector<Dim>> shape;  // at most kMaxRank
};

}  // namespace kiln
