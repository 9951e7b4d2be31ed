#pragma once

#include <dlfcn.h>
#include <kiln/kiln.h>

namespace kiln::test {

// The library that KILN_LIBRARY names, loaded for as long as this object lives. Each function of kiln.h is a member
// of the same name, so code in a derived class reads as if it were linked.
class Library {
 public:
  explicit Library(int scope = RTLD_LOCAL);
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  static bool is_loaded();

  // Looks in the library and in those that it depends on. Throws if there is no such symbol.
  void* symbol(const char* name) const;

 private:
  void* handle_;

 public:
#define KILN_FUNCTION(name) decltype(&::name) const name = reinterpret_cast<decltype(&::name)>(symbol(#name))
  KILN_FUNCTION(kiln_version);
  KILN_FUNCTION(kiln_error_status);
  KILN_FUNCTION(kiln_error_message);
  KILN_FUNCTION(kiln_error_release);
  KILN_FUNCTION(kiln_dtype_name);
  KILN_FUNCTION(kiln_dtype_size);
  KILN_FUNCTION(kiln_buffer_retain);
  KILN_FUNCTION(kiln_buffer_release);
  KILN_FUNCTION(kiln_list_devices);
  KILN_FUNCTION(kiln_runtime_create);
  KILN_FUNCTION(kiln_runtime_retain);
  KILN_FUNCTION(kiln_runtime_release);
  KILN_FUNCTION(kiln_runtime_threads);
  KILN_FUNCTION(kiln_runtime_device_info);
  KILN_FUNCTION(kiln_copy);
  KILN_FUNCTION(kiln_model_load_file);
  KILN_FUNCTION(kiln_model_load_memory);
  KILN_FUNCTION(kiln_model_retain);
  KILN_FUNCTION(kiln_model_release);
  KILN_FUNCTION(kiln_model_input_count);
  KILN_FUNCTION(kiln_model_output_count);
  KILN_FUNCTION(kiln_model_input_info);
  KILN_FUNCTION(kiln_model_output_info);
  KILN_FUNCTION(kiln_model_find_input);
  KILN_FUNCTION(kiln_model_prepare);
  KILN_FUNCTION(kiln_model_prepare_dynamic);
  KILN_FUNCTION(kiln_model_dump);
  KILN_FUNCTION(kiln_model_stats);
  KILN_FUNCTION(kiln_context_create);
  KILN_FUNCTION(kiln_context_retain);
  KILN_FUNCTION(kiln_context_release);
  KILN_FUNCTION(kiln_context_set_stream);
  KILN_FUNCTION(kiln_run);
  KILN_FUNCTION(kiln_context_cancel);
  KILN_FUNCTION(kiln_context_resume);
  KILN_FUNCTION(kiln_context_profile_count);
  KILN_FUNCTION(kiln_context_profile);
  KILN_FUNCTION(kiln_graph_create);
  KILN_FUNCTION(kiln_graph_retain);
  KILN_FUNCTION(kiln_graph_release);
  KILN_FUNCTION(kiln_graph_add_input);
  KILN_FUNCTION(kiln_graph_declare_dimension);
  KILN_FUNCTION(kiln_graph_add_constant);
  KILN_FUNCTION(kiln_graph_add_node);
  KILN_FUNCTION(kiln_graph_add_output);
  KILN_FUNCTION(kiln_model_build);
  KILN_FUNCTION(kiln_op_create);
  KILN_FUNCTION(kiln_op_retain);
  KILN_FUNCTION(kiln_op_release);
  KILN_FUNCTION(kiln_op_add_input);
  KILN_FUNCTION(kiln_op_add_output);
  KILN_FUNCTION(kiln_op_require);
  KILN_FUNCTION(kiln_op_integer);
  KILN_FUNCTION(kiln_op_real);
  KILN_FUNCTION(kiln_op_attribute);
  KILN_FUNCTION(kiln_op_size);
  KILN_FUNCTION(kiln_op_axis);
  KILN_FUNCTION(kiln_op_element);
  KILN_FUNCTION(kiln_op_cast);
  KILN_FUNCTION(kiln_op_apply);
  KILN_FUNCTION(kiln_op_reduce);
  KILN_FUNCTION(kiln_op_tensor);
  KILN_FUNCTION(kiln_runtime_register_op);
#undef KILN_FUNCTION
};

}  // namespace kiln::test
