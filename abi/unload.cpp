// The library's static objects, LLVM's among them, are destroyed by dlclose but not by exit, during which the host's
// other threads and its own static destructors may still call kiln.
#include <atomic>
#include <memory>
#include <new>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are those of the C++ ABI, the linker and libstdc++
extern "C" int __real___cxa_atexit(void (*destroy)(void*), void* object, void* library);
namespace __gnu_cxx {
void __freeres() noexcept;
}

namespace {

enum class Ending { NotYet, Exit, Unload };

// The first sign decides. dlclose runs a library's finalizers before its static destructors. exit starts with the
// destructors that were registered after main began, as those of the tables that a first model builds are.
Ending decide(Ending sign) {
  static constinit std::atomic<Ending> ending = Ending::NotYet;
  Ending earlier = Ending::NotYet;
  return ending.compare_exchange_strong(earlier, sign) ? sign : earlier;
}

[[gnu::destructor]] void finalize() {
  // The library's own copy of libstdc++ reserves memory for exceptions, and would never give it back.
  if (decide(Ending::Unload) == Ending::Unload) __gnu_cxx::__freeres();
}

struct StaticObject {
  void (*destroy)(void*);
  void* object;
};

void destroy_if_unloading(void* registered) {
  const std::unique_ptr<StaticObject> entry(static_cast<StaticObject*>(registered));
  if (decide(Ending::Exit) == Ending::Unload) entry->destroy(entry->object);
}

}  // namespace

// The linker's --wrap sends here each static destructor that the library registers.
extern "C" int __wrap___cxa_atexit(void (*destroy)(void*), void* object, void* library) {
  auto* entry = new (std::nothrow) StaticObject{destroy, object};
  return entry ? __real___cxa_atexit(destroy_if_unloading, entry, library) : -1;
}
// NOLINTEND(bugprone-reserved-identifier)
