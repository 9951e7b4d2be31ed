#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "compiler/graph/graph.h"

namespace kiln {

// Both check that the graph is well formed, but not that its ops are known. Constants share one private copy of the
// file's bytes wherever the file holds them as raw data.
Graph read_onnx_file(const std::string& path);
Graph read_onnx(std::span<const std::byte> bytes);

}  // namespace kiln
