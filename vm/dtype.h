#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace kiln {

// Numbered as in ONNX and kiln.h. Index belongs to the compiler: a 64-bit size or position that never overflows,
// which is what lets it be simplified as mathematics. No tensor holds it.
enum class DType : uint8_t {
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
  UInt4 = 21,  // the two 4-bit types are for weights alone, which have two elements in a byte, the first one lowest
  Int4 = 22,
  Index = 255,
};

// The tensor dtype with this number, if there is one.
std::optional<DType> dtype_from_number(int64_t number);
std::optional<DType> nibble_from_number(int64_t number);
const char* name_of(DType dtype);

constexpr int size_of(DType dtype) {
  using enum DType;
  switch (dtype) {
    case Bool:
    case Int4:
    case UInt4:
    case Int8:
    case UInt8: return 1;
    case Int16:
    case UInt16:
    case Float16:
    case BFloat16: return 2;
    case Int32:
    case UInt32:
    case Float32: return 4;
    default: return 8;
  }
}

constexpr bool is_nibble(DType t) { return t == DType::Int4 || t == DType::UInt4; }
constexpr bool is_half(DType t) { return t == DType::Float16 || t == DType::BFloat16; }
constexpr bool is_float(DType t) { return is_half(t) || t == DType::Float32 || t == DType::Float64; }
constexpr bool is_unsigned(DType t) {
  return t == DType::UInt8 || t == DType::UInt16 || t == DType::UInt32 || t == DType::UInt64;
}
constexpr bool is_integer(DType t) { return !is_float(t) && t != DType::Bool; }
constexpr bool is_signed_integer(DType t) { return is_integer(t) && !is_unsigned(t); }

}  // namespace kiln
