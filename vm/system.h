#pragma once

#include <cstddef>
#include <span>
#include <string>

// Services that each operating system spells in its own way.
namespace kiln {

// A driver's library, which then stays loaded. It is null if it cannot be loaded, and `problem` says why.
void* open_library(const char* name, std::string& problem);
// Null if the library has none of that name.
void* find_function(void* library, const char* name);

// Fills at most 256 bytes, or returns false.
bool draw_entropy(std::span<std::byte> bytes);

}  // namespace kiln
