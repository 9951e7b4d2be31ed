#pragma once

#include "abi/targets.h"
#include "compiler/plan/backend.h"

// The code generator for each kind of device.
namespace kiln::api {

std::shared_ptr<const Backend> backend_for(const OpenDevice& opened, bool allow_tf32);
// For showing code: the device need not be present.
std::shared_ptr<const Backend> open_backend(std::string_view name);

}  // namespace kiln::api
