// NumPy's .npy files. bfloat16 is stored as NumPy stores that of ml_dtypes: as opaque items of two bytes.
#pragma once

#include <filesystem>

#include "array.h"

namespace kiln::cli {

// Reads versions 1 to 3, in either order of axes and of bytes.
Array parse_npy(std::string_view bytes);

void write_npy(const std::filesystem::path& path, const kiln_tensor& tensor);

}  // namespace kiln::cli
