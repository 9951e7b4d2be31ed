#include <kiln/loader.h>

#include "tests/abi/host.h"

namespace kiln::test {
namespace {

Outcome<kiln_status> failure_to_open(const char* path) {
  kiln_library library;
  const kiln_status status = kiln_library_open(&library, path);
  CHECK(library.handle == nullptr);
  CHECK((library.version == nullptr));
  return {status, library.problem};
}

TEST_CASE("the loader fills each member with the function of its name, and closing unloads the library") {
  kiln_library library;
  REQUIRE(kiln_library_open(&library, nullptr) == KILN_OK);
  {
    const Library expected;
#define KILN_CHECK(name) CHECK((library.name == expected.kiln_##name));
    KILN_FOR_EACH_FUNCTION(KILN_CHECK)
#undef KILN_CHECK
  }
  kiln_library_close(&library);
  CHECK_FALSE(Library::is_loaded());
  kiln_library_close(&library);
}

TEST_CASE("the loader says where it looked and what was wrong there") {
  check_failure(failure_to_open("/absent/%s.so"), KILN_IO_ERROR, {"/absent/%s.so (the path given)", "No such file"});
  check_failure(failure_to_open("libm.so.6"), KILN_UNSUPPORTED, {"libm.so.6", "kiln_version"});
  check_failure(failure_to_open(std::string(5000, 'x').c_str()), KILN_IO_ERROR, {"cannot load kiln from xxx"});
}

}  // namespace
}  // namespace kiln::test
