#pragma once

#include "targets/vulkan/spirv/value.h"

namespace kiln::spirv {

// `primitive` for 64-bit integers, from instructions on their words.
Value pair_primitive(Op op, Value a, Value b);

}  // namespace kiln::spirv
