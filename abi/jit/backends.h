#pragma once

#include "abi/targets.h"
#include "compiler/plan/backend.h"
#include "kiln/kiln.h"

// The code generator for each kind of device.
namespace kiln::api {

std::shared_ptr<const Backend> backend_for(const OpenDevice& opened, const kiln_runtime_options& options);
// For showing code: the device need not be present.
std::shared_ptr<const Backend> open_backend(std::string_view name);

}  // namespace kiln::api
