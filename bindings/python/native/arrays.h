// NumPy arrays as kiln tensors and back, without copies.
#pragma once

#include <nanobind/nanobind.h>

#include "library.h"

namespace kiln::python {

namespace nb = nanobind;

// Call once, before the rest.
void import_numpy();

nb::object numpy_dtype(kiln_dtype dtype);
// From anything that numpy.dtype accepts.
kiln_dtype dtype_named(nb::handle dtype);

bool is_array(nb::handle value);

// The value itself if it is a dense and aligned array in the host's byte order, and otherwise such a copy.
nb::object dense_array(nb::handle value);

// Borrows the memory of a result of dense_array.
kiln_tensor borrow_tensor(nb::handle array);

// Whether kiln can write into the value as it is.
bool is_writable_array(nb::handle value);

// An array over an output's memory, with its own reference to the buffer.
nb::object share_array(const kiln_tensor& output);

}  // namespace kiln::python
