#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "vm/memory.h"

namespace kiln::onnx {

// Reads the `size` bytes that a TensorProto's external_data entries place in a file under the model's folder.
Memory read_external_data(std::span<const std::string_view> entries, size_t size,
                          const std::optional<std::filesystem::path>& folder);

}  // namespace kiln::onnx
