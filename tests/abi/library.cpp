#include "tests/abi/library.h"

#include <cstdlib>
#include <stdexcept>

namespace kiln::test {
namespace {

const char* library_path() {
  const char* path = std::getenv("KILN_LIBRARY");
  if (!path) throw std::runtime_error("set KILN_LIBRARY to the path of libkiln.so");
  return path;
}

void* checked(void* result) {
  if (!result) throw std::runtime_error(dlerror());
  return result;
}

}  // namespace

Library::Library(int scope) : handle_(checked(dlopen(library_path(), RTLD_NOW | scope))) {}

Library::~Library() { dlclose(handle_); }

bool Library::is_loaded() {
  void* handle = dlopen(library_path(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle) dlclose(handle);
  return handle != nullptr;
}

void* Library::symbol(const char* name) const { return checked(dlsym(handle_, name)); }

}  // namespace kiln::test
