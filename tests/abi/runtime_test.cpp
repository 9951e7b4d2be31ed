#include <sched.h>

#include <tuple>

#include "tests/abi/host.h"
#include "tests/support/process.h"

namespace kiln::test {
namespace {

TEST_CASE_FIXTURE(Host, "the library has the header's version") {
  CHECK(kiln_version() == KILN_VERSION_MAJOR * 1000000 + KILN_VERSION_MINOR * 1000 + KILN_VERSION_PATCH);
}

TEST_CASE_FIXTURE(Host, "each dtype has a name and a size, and other numbers have neither") {
  const std::vector<std::tuple<kiln_dtype, std::string, size_t>> dtypes = {
      {KILN_FLOAT32, "float32", 4},  {KILN_UINT8, "uint8", 1},   {KILN_INT8, "int8", 1},
      {KILN_UINT16, "uint16", 2},    {KILN_INT16, "int16", 2},   {KILN_INT32, "int32", 4},
      {KILN_INT64, "int64", 8},      {KILN_BOOL, "bool", 1},     {KILN_FLOAT16, "float16", 2},
      {KILN_FLOAT64, "float64", 8},  {KILN_UINT32, "uint32", 4}, {KILN_UINT64, "uint64", 8},
      {KILN_BFLOAT16, "bfloat16", 2}};
  for (const auto& [dtype, name, size] : dtypes) {
    CHECK(kiln_dtype_name(dtype) == name);
    CHECK(kiln_dtype_size(dtype) == size);
  }
  for (const kiln_dtype number : {-1, 0, kString, kFloat8, 255, 257}) {
    CHECK(kiln_dtype_name(number) == nullptr);
    CHECK(kiln_dtype_size(number) == 0);
  }
}

TEST_CASE_FIXTURE(Host, "the CPU is listed, and every listed device can be selected") {
  Texts devices;
  must(kiln_list_devices, collect_text, &devices);
  CHECK(devices.count("cpu") == 1);
  for (const auto& [name, description] : devices) {
    CHECK_FALSE(description.empty());
    auto options = blank<kiln_runtime_options>();
    options.device = name.c_str();
    kiln_runtime* runtime = nullptr;
    must(kiln_runtime_create, &options, &runtime);
    kiln_runtime_release(runtime);
  }
}

TEST_CASE_FIXTURE(Host, "an unknown device or a negative thread count is refused") {
  kiln_runtime* runtime = nullptr;
  auto options = blank<kiln_runtime_options>();
  options.threads = -2;
  check_failure(attempt(kiln_runtime_create, &options, &runtime), KILN_INVALID_ARGUMENT, {"threads"});
  options.threads = 0;
  options.device = "abacus";
  check_failure(attempt(kiln_runtime_create, &options, &runtime), KILN_DEVICE_ERROR, {"abacus"});
  CHECK(runtime == nullptr);
}

TEST_CASE_FIXTURE(Host, "a runtime has the threads asked for, or as many as the affinity mask allows") {
  CHECK(kiln_runtime_threads(make_runtime(3).get()) == 3);

  kiln_runtime* runtime = nullptr;
  must(kiln_runtime_create, nullptr, &runtime);
  CHECK(kiln_runtime_threads(runtime) == kiln_runtime_threads(make_runtime(0).get()));
  kiln_runtime_release(runtime);

  CHECK(succeeds_in_child([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    return sched_setaffinity(0, sizeof one, &one) == 0 && kiln_runtime_threads(make_runtime(0).get()) == 1;
  }));
}

}  // namespace
}  // namespace kiln::test
