#include "vm/dtype.h"

namespace kiln {

std::optional<DType> dtype_from_number(int64_t number) {
  if (number < 0 || number >= static_cast<int64_t>(DType::Index)) return std::nullopt;
  const auto dtype = static_cast<DType>(number);
  return name_of(dtype) && !is_nibble(dtype) ? std::optional(dtype) : std::nullopt;
}

std::optional<DType> nibble_from_number(int64_t number) {
  for (const DType dtype : {DType::UInt4, DType::Int4}) {
    if (number == static_cast<int64_t>(dtype)) return dtype;
  }
  return std::nullopt;
}

const char* name_of(DType dtype) {
  using enum DType;
  switch (dtype) {
    case Float32: return "float32";
    case UInt8: return "uint8";
    case Int8: return "int8";
    case UInt16: return "uint16";
    case Int16: return "int16";
    case Int32: return "int32";
    case Int64: return "int64";
    case Bool: return "bool";
    case Float16: return "float16";
    case Float64: return "float64";
    case UInt32: return "uint32";
    case UInt64: return "uint64";
    case BFloat16: return "bfloat16";
    case UInt4: return "uint4";
    case Int4: return "int4";
    case Index: return "index";
  }
  return nullptr;
}

}  // namespace kiln
