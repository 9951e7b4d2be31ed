#pragma once

#include <string>
#include <string_view>

#include "vm/compiled_model.h"

namespace kiln::aot {

// The symbol of a compiled model with this name. Refuses a name that C or kiln.h would not let it have.
std::string symbol_for(std::string_view name);

// The C header that declares it.
std::string write_header(std::string_view name, std::string_view triple, const CompiledModel& model);

}  // namespace kiln::aot
