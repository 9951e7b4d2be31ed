#include "tests/abi/library.h"

#include <cstdlib>
#include <stdexcept>

namespace kiln::test {

#ifdef KILN_SANITIZED
// These never free their globals, which would look like leaks once Vulkan's loader had unloaded them.
[[gnu::constructor]] static void keep_vulkan_loaded() {
  for (const char* name : {"libvulkan_lvp.so", "libVkLayer_khronos_validation.so"}) dlopen(name, RTLD_LAZY);
}
#endif
namespace {

void* checked(void* result) {
  if (!result) throw std::runtime_error(dlerror());
  return result;
}

}  // namespace

const char* Library::default_path() {
  const char* path = std::getenv("KILN_LIBRARY");
  if (!path) throw std::runtime_error("set KILN_LIBRARY to the path of libkiln.so");
  return path;
}

Library::Library(int scope, const char* path) : handle_(checked(dlopen(path, RTLD_NOW | scope))) {}

Library::~Library() { dlclose(handle_); }

bool Library::is_loaded() {
  void* handle = dlopen(default_path(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle) dlclose(handle);
  return handle != nullptr;
}

void* Library::symbol(const char* name) const { return checked(dlsym(handle_, name)); }

}  // namespace kiln::test
