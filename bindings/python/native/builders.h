// kiln.Graph, and the native half of kiln.te.
#pragma once

#include <nanobind/nanobind.h>

#include "library.h"

namespace kiln::python {

namespace nb = nanobind;

void define_graph(nb::module_& module, nb::class_<Runtime>& runtime);
void define_op(nb::module_& module, nb::class_<Runtime>& runtime);

}  // namespace kiln::python
