#pragma once

#include <cstddef>

#include "vm/tensor.h"

// A raw weight is needed for each new packing of it, so it cannot be freed, but between those it need not be resident.
// The model's own file cannot hold it meanwhile, as the user may overwrite that.
namespace kiln {

// A copy of an open file, mapped from a nameless file in TMPDIR or /var/tmp. Null if none can be made there.
Memory map_snapshot(int descriptor, size_t size);
// The file itself, read-only, for weights that are too large to copy. Null, with errno set, if that fails.
Memory map_in_place(int descriptor, size_t size);

// If the array lies in either kind of mapping, gives up its pages until it is next read. Its contents stay as they are.
void page_out(const Array& array);

}  // namespace kiln
