// The command's readers of .npy and .npz files.
#include "bindings/cli/npy.h"
#include "bindings/cli/npz.h"
#include "tests/fuzz/fuzzer.h"
#include "vm/dtype.h"

// All that the readers need of the library.
size_t kiln_dtype_size(kiln_dtype dtype) { return kiln::size_of(static_cast<kiln::DType>(dtype)); }

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kiln::cli;
  const auto check = [](const Array& array) {
    kiln::fuzz::require(array.data.size() == byte_count(array.dtype, array.shape), "the data fills the shape");
  };
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    if (!Npz::begins(bytes)) {
      check(parse_npy(bytes));
      return 0;
    }
    const Npz archive(bytes);
    for (const std::string& name : archive.names()) check(archive.read(name));
  } catch (const std::runtime_error& refusal) {
    kiln::fuzz::require(*refusal.what() != '\0', "a refusal has a cause");
  }
  return 0;
}
