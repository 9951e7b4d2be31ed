#pragma once

#include <cstddef>
#include <filesystem>

#include "vm/memory.h"

namespace kiln::onnx {

inline constexpr size_t kWorthMapping = size_t{1} << 20;

// All raise an IoError that gives the reason and leaves naming the file to the caller.
size_t size_of_file(const std::filesystem::path& path);
// A copy and not a mapping, since the user may overwrite the file while the model is in use.
Memory read_file(const std::filesystem::path& path, size_t size, const Allocator& allocator);
// The whole file, read-only and not copied.
Memory map_file(const std::filesystem::path& path, size_t size);

}  // namespace kiln::onnx
