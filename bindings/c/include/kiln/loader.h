/* Opens libkiln at run time, for a host that does not link it. C99 with GCC's or Clang's __typeof__; link with -ldl.
 *
 *   kiln_library kiln;
 *   if (kiln_library_open(&kiln, NULL) != KILN_OK) puts(kiln.problem);
 *   else kiln.runtime_create(NULL, &runtime, &error);
 */
#ifndef KILN_LOADER_H
#define KILN_LOADER_H

#include <dlfcn.h>
#include <kiln/kiln.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every function of kiln.h, without its prefix. */
#define KILN_FOR_EACH_FUNCTION(X) \
  X(version)                      \
  X(has_compiler)                 \
  X(error_status)                 \
  X(error_message)                \
  X(error_release)                \
  X(dtype_name)                   \
  X(dtype_size)                   \
  X(buffer_retain)                \
  X(buffer_release)               \
  X(list_devices)                 \
  X(runtime_create)               \
  X(runtime_retain)               \
  X(runtime_release)              \
  X(runtime_threads)              \
  X(runtime_memory_info)          \
  X(runtime_device_info)          \
  X(copy)                         \
  X(runtime_cache_info)           \
  X(runtime_clear_cache)          \
  X(model_load_file)              \
  X(model_load_memory)            \
  X(model_load_with_reader)       \
  X(survey_file)                  \
  X(model_retain)                 \
  X(model_release)                \
  X(model_input_count)            \
  X(model_output_count)           \
  X(model_input_info)             \
  X(model_output_info)            \
  X(model_find_input)             \
  X(model_prepare)                \
  X(model_prepare_dynamic)        \
  X(model_needs)                  \
  X(model_dump)                   \
  X(model_stats)                  \
  X(model_compile)                \
  X(model_load_compiled)          \
  X(context_create)               \
  X(context_retain)               \
  X(context_release)              \
  X(context_set_stream)           \
  X(context_prepare)              \
  X(context_keep_state)           \
  X(context_read_state)           \
  X(context_output_count)         \
  X(run)                          \
  X(run_begin)                    \
  X(run_step)                     \
  X(run_abandon)                  \
  X(context_cancel)               \
  X(context_resume)               \
  X(context_profile_count)        \
  X(context_profile)              \
  X(vulkan_query_needs)           \
  X(vulkan_wrap_buffer)           \
  X(vulkan_pass_create)           \
  X(vulkan_pass_retain)           \
  X(vulkan_pass_release)          \
  X(vulkan_pass_record)           \
  X(vulkan_pass_check)            \
  X(graph_create)                 \
  X(graph_retain)                 \
  X(graph_release)                \
  X(graph_add_input)              \
  X(graph_declare_dimension)      \
  X(graph_add_constant)           \
  X(graph_add_node)               \
  X(graph_add_output)             \
  X(model_build)                  \
  X(op_create)                    \
  X(op_retain)                    \
  X(op_release)                   \
  X(op_add_input)                 \
  X(op_add_output)                \
  X(op_require)                   \
  X(op_integer)                   \
  X(op_real)                      \
  X(op_attribute)                 \
  X(op_size)                      \
  X(op_axis)                      \
  X(op_element)                   \
  X(op_cast)                      \
  X(op_apply)                     \
  X(op_reduce)                    \
  X(op_tensor)                    \
  X(runtime_register_op)

/* NOLINTBEGIN(bugprone-macro-parentheses, modernize-use-nullptr): C, in which a member's name is an argument */

/* Once open it is only read, so threads may share it. */
typedef struct kiln_library {
#define KILN_MEMBER(name) __typeof__(kiln_##name)* name;
  KILN_FOR_EACH_FUNCTION(KILN_MEMBER)
#undef KILN_MEMBER
  void* handle;       /* from dlopen; null unless the library is open */
  char problem[1024]; /* after a failure to open: where it looked, and what was wrong there */
} kiln_library;

/* First release every handle that came from the library. Closing one that is not open does nothing. */
static inline void kiln_library_close(kiln_library* library) {
  if (library->handle) dlclose(library->handle);
  memset(library, 0, sizeof *library);
}

static inline kiln_status kiln_detail_refuse(kiln_library* library, kiln_status status, const char* path,
                                             const char* origin, const char* cause) {
  char problem[sizeof library->problem];
  /* The cause may be dlerror's text, which closing frees. */
  snprintf(problem, sizeof problem, "cannot load kiln from %s (%s): %s", path, origin, cause);
  kiln_library_close(library);
  memcpy(library->problem, problem, sizeof problem);
  return status;
}

static inline kiln_status kiln_detail_open(kiln_library* library, const char* path, const char* origin) {
#define KILN_ENTRY(name) {"kiln_" #name, offsetof(kiln_library, name)},
  static const struct {
    const char* name;
    size_t offset;
  } entries[] = {KILN_FOR_EACH_FUNCTION(KILN_ENTRY)};
#undef KILN_ENTRY

  memset(library, 0, sizeof *library);
  library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library->handle) return kiln_detail_refuse(library, KILN_IO_ERROR, path, origin, dlerror());
  for (size_t i = 0; i < sizeof entries / sizeof *entries; ++i) {
    void* function = dlsym(library->handle, entries[i].name);
    if (!function) return kiln_detail_refuse(library, KILN_UNSUPPORTED, path, origin, dlerror());
    /* ISO C has no cast from an object pointer to a function pointer. */
    memcpy((char*)library + entries[i].offset, (const void*)&function, sizeof function);
  }
  if (library->version() / 1000000 != KILN_VERSION_MAJOR) {
    return kiln_detail_refuse(library, KILN_UNSUPPORTED, path, origin, "its major version is not that of kiln.h");
  }
  return KILN_OK;
}

/* Opens the first of these that is given, and tries no other: the path, the environment variable KILN_LIBRARY, or
 * libkiln's soname on the system's search path. Fails with KILN_IO_ERROR if that cannot be loaded, and with
 * KILN_UNSUPPORTED if it lacks a function or has another major version. Then every function is null. */
static inline kiln_status kiln_library_open(kiln_library* library, const char* path) {
  const char* chosen = getenv("KILN_LIBRARY");
  char soname[32];
  if (path && *path) return kiln_detail_open(library, path, "the path given");
  if (chosen && *chosen) return kiln_detail_open(library, chosen, "named by KILN_LIBRARY");
  snprintf(soname, sizeof soname, "libkiln.so.%d", KILN_VERSION_MAJOR);
  return kiln_detail_open(library, soname,
                          "sought in the program's runpath, LD_LIBRARY_PATH and the system's folders, as "
                          "KILN_LIBRARY is not set");
}

/* NOLINTEND(bugprone-macro-parentheses, modernize-use-nullptr) */

#endif
