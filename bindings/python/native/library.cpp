#include "library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

namespace kiln::python {
namespace {

std::filesystem::path package_folder() {
  Dl_info extension{};
  dladdr(reinterpret_cast<void*>(&find_function), &extension);
  return std::filesystem::path(extension.dli_fname).parent_path();
}

// The library is never closed: arrays over its memory may live until the process ends.
void* open_library() {
  const char* chosen = std::getenv("KILN_LIBRARY");
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  const std::string path = is_chosen ? chosen : (package_folder() / "libkiln.so").string();
  if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  const std::string origin = is_chosen ? "named by KILN_LIBRARY" : "the package's own; KILN_LIBRARY can name another";
  throw Error(KILN_IO_ERROR, "cannot open the library " + path + " (" + origin + "): " + dlerror());
}

}  // namespace

void* find_function(const char* name) {
  static void* const library = open_library();
  if (void* function = dlsym(library, name)) return function;
  throw Error(KILN_IO_ERROR, std::string("the library is not a kiln that this package can use: ") + dlerror());
}

}  // namespace kiln::python
