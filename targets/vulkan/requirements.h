#pragma once

#include "targets/vulkan/description.h"

namespace kiln::vulkan {

// A description that every device meets: the least of Vulkan 1.1, and no more trips than lavapipe lets a loop take.
inline constexpr Description kPortable{.loop_trips = 65535};

// The name of something that code made for `needed` counts on and the device lacks, or null.
const char* shortfall(const Description& device, const Description& needed);

}  // namespace kiln::vulkan
