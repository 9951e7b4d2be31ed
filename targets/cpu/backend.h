#pragma once

#include <memory>

#include "compiler/plan/backend.h"
#include "targets/cpu/processor.h"

namespace kiln {

std::shared_ptr<Backend> make_cpu_backend(const Processor& processor);

}  // namespace kiln
