#pragma once

#include <cstdint>
#include <vector>

#include "targets/vulkan/description.h"

// The optional parts of Vulkan that kernels use where the device was made with them.
namespace kiln::vulkan {

// A set of the bits below, which have the numbers of kiln.h.
using Features = int32_t;
inline constexpr Features kFloat64 = 1;
inline constexpr Features kStorage16 = 2;
inline constexpr Features kStorage8 = 4;
inline constexpr Features kFullSubgroups = 8;
inline constexpr Features kFloatControls = 16;

// Those that code for this description counts on.
Features features_of(const Description& description);
// The same device, made with no others.
Description limited_to(Features enabled, Description description);
// The extensions that bring them to Vulkan 1.1.
std::vector<const char*> extensions_for(Features features);

}  // namespace kiln::vulkan
