// Whole files, with errors that name the path and the cause.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::cli {

std::string read_file(const std::filesystem::path& path);

// Writes the parts in turn, creating the folder if needed.
void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

// A distinct and harmless file name, without extension, for each name. Those that are harmless already are kept.
std::vector<std::string> file_stems(const std::vector<std::string>& names);

}  // namespace kiln::cli
