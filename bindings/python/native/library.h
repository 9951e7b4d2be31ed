// The C++ wrapper, calling into a library that is opened at run time.
#pragma once

#include <algorithm>
#include <type_traits>

#include "fork.h"

namespace kiln::python {

// The first call opens KILN_LIBRARY if that is set, and otherwise the copy inside the package.
void* find_function(const char* name);

template <size_t kSize>
struct FunctionName {
  constexpr FunctionName(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize];
};

// Stands in for one function of kiln.h. All calls pass through here, even those of destructors.
template <FunctionName kName, class Function>
struct Entry;

template <FunctionName kName, class Result, class... Arguments>
struct Entry<kName, Result(Arguments...)> {
  static Result call(Arguments... arguments) {
    if (is_spoiled_by_fork()) {
      // What returns nothing cannot fail, and is mostly a release, which may as well leak.
      if constexpr (std::is_void_v<Result>) return;
      refuse_after_fork();
    }
    static const auto function = reinterpret_cast<decltype(&call)>(find_function(kName.text));
    return function(arguments...);
  }
};

}  // namespace kiln::python

#define KILN_FUNCTION(name) (&kiln::python::Entry<#name, decltype(name)>::call)

#include <kiln/kiln.hpp>
