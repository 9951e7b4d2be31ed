#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

namespace kiln {

// A 128-bit hash, wide enough to stand for the identity of what was hashed.
struct Digest {
  uint64_t low = 0;
  uint64_t high = 0;

  static Digest of(const void* data, size_t size);
  static Digest of(std::string_view text) { return of(text.data(), text.size()); }
  auto operator<=>(const Digest&) const = default;
};

}  // namespace kiln

template <>
struct std::hash<kiln::Digest> {
  size_t operator()(const kiln::Digest& digest) const { return digest.low; }
};
