// The C++ wrapper, calling into a library that is opened at run time.
#pragma once

namespace kiln::python {

// The first call opens KILN_LIBRARY if that is set, and otherwise the copy inside the package.
void* find_function(const char* name);

}  // namespace kiln::python

#define KILN_FUNCTION(name)                                                                               \
  [] {                                                                                                    \
    static const auto function = reinterpret_cast<decltype(&(name))>(kiln::python::find_function(#name)); \
    return function;                                                                                      \
  }()

#include <kiln/kiln.hpp>
