#include "vm/system.h"

#ifdef _WIN32
#include <windows.h>

// RtlGenRandom, which has only this name in advapi32.
extern "C" BOOLEAN NTAPI SystemFunction036(void* bytes, ULONG count);
#else
#include <dlfcn.h>
#include <sys/random.h>
#endif

namespace kiln {

#ifdef _WIN32

void* open_library(const char* name, std::string& problem) {
  HMODULE library = LoadLibraryExA(name, nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (!library) problem = "Windows error " + std::to_string(GetLastError());
  return library;
}

void* find_function(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

bool draw_entropy(std::span<std::byte> bytes) { return SystemFunction036(bytes.data(), bytes.size()) != 0; }

#else

void* open_library(const char* name, std::string& problem) {
  void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library) problem = dlerror();
  return library;
}

void* find_function(void* library, const char* name) { return dlsym(library, name); }

bool draw_entropy(std::span<std::byte> bytes) { return getentropy(bytes.data(), bytes.size()) == 0; }

#endif

}  // namespace kiln
