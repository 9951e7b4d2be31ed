#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "compiler/graph/graph.h"
#include "compiler/onnx/external_data.h"
#include "compiler/onnx/obstacles.h"

namespace kiln {

// Both check that the graph is well formed, but not that its ops are known. Constants share one private copy of the
// file's bytes wherever the file holds them as raw data.
Graph read_onnx_file(const std::string& path, const Allocator& allocator = {});
Graph read_onnx(std::span<const std::byte> bytes, onnx::ExternalReader reader = {}, const Allocator& allocator = {});

// What a file holds, whether or not kiln can run it.
struct Survey {
  std::string format;                        // its versions and its producer
  std::vector<std::string> inputs, outputs;  // each a name and a type
  Graph graph;                               // may lack whatever an obstacle stands for
  onnx::Obstacles obstacles;
};

Survey read_onnx_file_past_obstacles(const std::string& path);

}  // namespace kiln
