// Arrays from .npy and .npz files, which are told apart by their contents. Errors name the file.
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "array.h"

namespace kiln::cli {

// The array of a .npy file, or the only one of an archive, or else the one with this name.
Array read_array(const std::filesystem::path& path, const std::string& name);

// Those arrays of an archive that have one of these names. There must be some.
std::map<std::string, Array> read_arrays(const std::filesystem::path& path, const std::set<std::string>& names);

}  // namespace kiln::cli
