#pragma once

#include <kiln/loader.h>

namespace kiln::test {

// The library that KILN_LIBRARY names, loaded for as long as this object lives. Each function of kiln.h is a member
// of the same name, so code in a derived class reads as if it were linked.
class Library {
 public:
  explicit Library(int scope = RTLD_LOCAL, const char* path = default_path());
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  static const char* default_path();
  static bool is_loaded();

  // Looks in the library and in those that it depends on. Throws if there is no such symbol.
  void* symbol(const char* name) const;

 private:
  void* handle_;

 public:
#define KILN_MEMBER(name) \
  decltype(&::kiln_##name) const kiln_##name = reinterpret_cast<decltype(&::kiln_##name)>(symbol("kiln_" #name));
  KILN_FOR_EACH_FUNCTION(KILN_MEMBER)
#undef KILN_MEMBER
};

}  // namespace kiln::test
