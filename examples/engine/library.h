// Points kiln's C++ headers at a library that main opens with dlopen. The program does not link kiln.
#pragma once

#include <kiln/loader.h>

namespace loaded {

inline kiln_library library;

#define NAME_FUNCTION(name) inline const auto& kiln_##name = library.name;
KILN_FOR_EACH_FUNCTION(NAME_FUNCTION)
#undef NAME_FUNCTION

}  // namespace loaded

#define KILN_FUNCTION(name) loaded::name

#include <kiln/graph.hpp>
#include <kiln/vulkan.hpp>
