#pragma once

#include "targets/vulkan/spirv/value.h"

// A dtype narrower than 32 bits is held in a wider one that has the same value, so that no device needs a feature to
// compute with it.
namespace kiln::spirv {

// An Index is held as an Int32 or an Int64, as its range demands.
DType register_type(DType dtype);

// Brings the result of an op on registers back to a value of `dtype`, by wrapping or rounding.
Value narrow_to(DType dtype, Value x);

// The bits that memory holds for a value, as a UInt32 or UInt64. Those above the dtype's width are 0 in what `encode`
// gives, and do not matter to `decode`.
Value encode(DType dtype, Value x);
Value decode(DType dtype, Value bits);

// TIR's Cast. It gives an Index as an Int64.
Value convert(DType to, Value x);

}  // namespace kiln::spirv
