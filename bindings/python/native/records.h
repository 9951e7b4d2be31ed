// The structs and errors of kiln.h as the classes of kiln._records.
#pragma once

#include <nanobind/nanobind.h>

#include "library.h"

namespace kiln::python {

namespace nb = nanobind;

// A file's names need not be UTF-8, so other bytes become escapes such as \xff.
nb::str decode(const char* text);

nb::object to_record(const Error& error);
nb::object to_record(const kiln_value_info& info);
nb::object to_record(const kiln_cache_info& cache);
nb::object to_record(const kiln_stats& stats);
nb::object to_record(const kiln_kernel_profile& kernel);

template <class Struct>
nb::list to_records(const std::vector<Struct>& structs) {
  nb::list records;
  for (const Struct& item : structs) records.append(to_record(item));
  return records;
}

}  // namespace kiln::python
