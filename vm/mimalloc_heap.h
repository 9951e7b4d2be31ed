#pragma once

#include "vm/memory.h"

namespace kiln {

// Opens mimalloc, privately, so that it replaces nothing in the host.
HostHeap mimalloc_heap();

}  // namespace kiln
