#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <string_view>

namespace kiln::python {
namespace {

struct Correspondence {
  kiln_dtype dtype;
  int numpy_type;
};

// NumPy has two 64-bit integer types of each sign. Outputs get the first.
constexpr Correspondence kTypes[] = {
    {KILN_FLOAT32, NPY_FLOAT32}, {KILN_INT64, NPY_INT64},      {KILN_INT32, NPY_INT32},   {KILN_FLOAT16, NPY_FLOAT16},
    {KILN_FLOAT64, NPY_FLOAT64}, {KILN_BOOL, NPY_BOOL},        {KILN_UINT8, NPY_UINT8},   {KILN_INT8, NPY_INT8},
    {KILN_UINT16, NPY_UINT16},   {KILN_INT16, NPY_INT16},      {KILN_UINT32, NPY_UINT32}, {KILN_UINT64, NPY_UINT64},
    {KILN_INT64, NPY_LONGLONG},  {KILN_UINT64, NPY_ULONGLONG},
};

template <class Object>
nb::object steal_or_raise(Object* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(reinterpret_cast<PyObject*>(object));
}

PyArrayObject* as_array(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

nb::object bfloat16_dtype() {
  try {
    return nb::module_::import_("numpy").attr("dtype")(nb::module_::import_("ml_dtypes").attr("bfloat16"));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ImportError)) throw;
    throw Error(KILN_UNSUPPORTED, "NumPy has no bfloat16 of its own: install the package ml_dtypes");
  }
}

kiln_dtype dtype_of(PyArray_Descr* descriptor) {
  for (const auto [dtype, numpy_type] : kTypes) {
    if (numpy_type == descriptor->type_num) return dtype;
  }
  if (std::string_view(descriptor->typeobj->tp_name).ends_with("bfloat16")) return KILN_BFLOAT16;
  const nb::str name(nb::handle(reinterpret_cast<PyObject*>(descriptor)));
  throw Error(KILN_INVALID_ARGUMENT, std::string("kiln has no dtype ") + name.c_str());
}

void release_capsule(PyObject* capsule) {
  KILN_FUNCTION(kiln_buffer_release)(static_cast<kiln_buffer*>(PyCapsule_GetPointer(capsule, nullptr)));
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

nb::object numpy_dtype(kiln_dtype dtype) {
  if (dtype == KILN_BFLOAT16) return bfloat16_dtype();
  const auto* entry = std::ranges::find(kTypes, dtype, &Correspondence::dtype);
  if (entry == std::end(kTypes)) throw Error(KILN_UNSUPPORTED, "NumPy has no dtype number " + std::to_string(dtype));
  return steal_or_raise(PyArray_DescrFromType(entry->numpy_type));
}

kiln_dtype dtype_named(nb::handle dtype) {
  const nb::object descriptor = nb::module_::import_("numpy").attr("dtype")(dtype);
  return dtype_of(reinterpret_cast<PyArray_Descr*>(descriptor.ptr()));
}

bool is_writable_array(nb::handle value) { return is_array(value) && PyArray_ISCARRAY(as_array(value)); }

bool is_array(nb::handle value) { return PyArray_Check(value.ptr()); }

nb::object dense_array(nb::handle value) {
  if (is_array(value) && PyArray_ISCARRAY_RO(as_array(value))) return nb::borrow(value);
  constexpr int kRequirements = NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED;
  const nb::object array = steal_or_raise(PyArray_FROM_O(value.ptr()));
  return steal_or_raise(PyArray_FROM_OF(array.ptr(), kRequirements));
}

kiln_tensor borrow_tensor(nb::handle array) {
  PyArrayObject* const source = as_array(array);
  const std::span<const int64_t> shape(PyArray_DIMS(source), PyArray_NDIM(source));
  const std::span<const std::byte> data(static_cast<std::byte*>(PyArray_DATA(source)), PyArray_NBYTES(source));
  return tensor(dtype_of(PyArray_DESCR(source)), shape, data);
}

nb::object share_array(const kiln_tensor& output) {
  auto* const descriptor = reinterpret_cast<PyArray_Descr*>(numpy_dtype(output.dtype).release().ptr());
  const int flags = output.data != nullptr ? NPY_ARRAY_CARRAY : 0;
  nb::object array = steal_or_raise(
      PyArray_NewFromDescr(&PyArray_Type, descriptor, output.rank, output.shape, nullptr, output.data, flags, nullptr));
  if (output.buffer == nullptr) return array;

  nb::object owner = steal_or_raise(PyCapsule_New(output.buffer, nullptr, release_capsule));
  KILN_FUNCTION(kiln_buffer_retain)(output.buffer);
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace kiln::python
