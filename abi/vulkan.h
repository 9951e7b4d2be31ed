#pragma once

#include <optional>

#include "kiln/kiln.h"
#include "targets/vulkan/lent.h"

namespace kiln::api {

// Checks the `vulkan` of a runtime's options, which may be null.
std::optional<vulkan::LentDevice> lent_device(const kiln_vulkan_device* given);

}  // namespace kiln::api
