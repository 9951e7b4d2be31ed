#pragma once

#include <span>
#include <vector>

#include "compiler/aot/bakery.h"

namespace kiln::aot {

// The model's inputs as a compiled model takes them: each size is fixed at the example's, unless `axes` or the model
// itself declares it dynamic.
std::vector<Port> compiled_inputs(const Program& program, std::span<const Array> examples, std::vector<FreeSize> axes);

// Fills in a variant's plans and images for every run within `ports`.
void compile_variant(const Compiler& compiler, const Backend& backend, const std::vector<Port>& ports,
                     std::span<const Array> examples, Bakery& bakery, CompiledModel::Variant& variant);

}  // namespace kiln::aot
