#include "records.h"

#include <cstring>

#include "arrays.h"

namespace kiln::python {
namespace {

nb::object record_class(const char* name) { return nb::module_::import_("kiln._records").attr(name); }

nb::object declared_size(const kiln_value_info& info, int axis) {
  if (info.shape[axis] >= 0) return nb::int_(info.shape[axis]);
  if (*info.dim_names[axis] != '\0') return decode(info.dim_names[axis]);
  return nb::none();
}

nb::object declared_shape(const kiln_value_info& info) {
  if (info.rank < 0) return nb::none();
  nb::list sizes;
  for (int axis = 0; axis < info.rank; ++axis) sizes.append(declared_size(info, axis));
  return nb::tuple(sizes);
}

}  // namespace

nb::str decode(const char* text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::object to_record(const Error& error) { return record_class("Error")(decode(error.what()), error.status()); }

nb::object to_record(const kiln_value_info& info) {
  const nb::object dtype = info.dtype != 0 ? numpy_dtype(info.dtype) : nb::object(nb::none());
  return record_class("ValueInfo")(decode(info.name), dtype, declared_shape(info));
}

nb::object to_record(const kiln_cache_info& cache) {
  return record_class("CacheInfo")(decode(cache.directory), cache.entries, cache.bytes, cache.capacity,
                                   decode(cache.problem));
}

nb::object to_record(const kiln_stats& stats) {
  return record_class("Stats")(stats.plans_built, stats.kernels_compiled, stats.cpu_fallback_kernels,
                               stats.compile_nanoseconds);
}

nb::object to_record(const kiln_kernel_profile& kernel) {
  return record_class("KernelProfile")(decode(kernel.name), kernel.launches, kernel.nanoseconds, kernel.flops,
                                       kernel.bytes);
}

}  // namespace kiln::python
