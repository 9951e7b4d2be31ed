#include "tests/abi/host.h"
#include "tests/abi/models.h"

namespace kiln::test {
namespace {

// The part of a tensor in device memory that starts at an element, with a shape of its own.
kiln_tensor part(const kiln_tensor& whole, size_t first, const Ints& shape) {
  kiln_tensor result = describe(KILN_FLOAT32, shape);
  result.memory = KILN_MEMORY_DEVICE;
  result.data = static_cast<float*>(whole.data) + first;
  result.size = whole.size - first * sizeof(float);
  return result;
}

TEST_CASE_FIXTURE(Host, "every device reads and writes its own memory at any element's address") {
  Texts devices;
  must(kiln_list_devices, collect_text, &devices);
  for (const auto& [name, description] : devices) {
    INFO(description);
    auto options = blank<kiln_runtime_options>();
    options.device = name.c_str();
    kiln_runtime* made = nullptr;
    must(kiln_runtime_create, &options, &made);
    const Runtime runtime(made, kiln_runtime_release);

    Floats values = {99, 1, 5, -3, 0, 99, 99, 99, 99, 99, 99, 99};
    const kiln_tensor source = view(values, {12});
    auto resident = blank<kiln_tensor>();
    resident.memory = KILN_MEMORY_DEVICE;
    must(kiln_copy, runtime.get(), &source, &resident);
    const Handle<kiln_buffer> buffer(resident.buffer, kiln_buffer_release);

    const kiln_tensor input = part(resident, 1, {2, 2});
    kiln_tensor output = part(resident, 7, {});
    must(kiln_run, make_context(load(biased_relu(), runtime)).get(), &input, 1, &output, 1, 0);

    kiln_tensor back = into(values);
    must(kiln_copy, runtime.get(), &resident, &back);
    CHECK(values == Floats{99, 1, 5, -3, 0, 99, 99, 2, 4, 0, 0, 99});
    CHECK(shape_of(back) == Ints{12});
    CHECK(back.buffer == nullptr);
  }
}

TEST_CASE_FIXTURE(Host, "a copy into too little memory is refused") {
  const Floats values = {1, 2, 3};
  Floats small = {7, 7};
  const kiln_tensor source = view(values, {3});
  kiln_tensor destination = into(small);
  const Outcome<kiln_status> outcome = attempt(kiln_copy, make_runtime().get(), &source, &destination);
  CHECK(outcome.status == KILN_INVALID_ARGUMENT);
  CHECK(outcome.message == "the source is float32[3] and needs 12 bytes, but the destination has 8");
  CHECK(small == Floats{7, 7});
}

}  // namespace
}  // namespace kiln::test
