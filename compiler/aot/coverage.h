#pragma once

#include <span>
#include <vector>

#include "compiler/aot/region_cover.h"

namespace kiln::aot {

// For each region, plans for every run whose inputs have these ports' sizes and ranges, whichever way it branches.
// `examples` gives the contents of any input that decides a shape and should keep them.
//
// Sizes that the model refuses get no plan. But it is an error if that cuts off an end of a range.
std::vector<std::vector<Draft>> cover(const Compiler& compiler, const Backend& backend, const std::vector<Port>& ports,
                                      std::span<const Array> examples);

}  // namespace kiln::aot
