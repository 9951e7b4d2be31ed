#include "targets/cuda/driver.h"

#include "vm/error.h"
#include "vm/system.h"

namespace kiln::cuda {
namespace {

#ifdef _WIN32
constexpr const char* kLibrary = "nvcuda.dll";
#else
constexpr const char* kLibrary = "libcuda.so.1";
#endif

std::string describe_failure(const Driver& cu, const char* symbol, Result result) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (cu.error_name.unchecked(result, &name) != kSuccess || cu.error_text.unchecked(result, &text) != kSuccess) {
    return fmt::format("{} failed with CUDA error {}", symbol, result);
  }
  return fmt::format("{} failed with {} ({})", symbol, name, text);
}

Driver open_driver() {
  Driver cu;
  void* library = open_library(kLibrary, cu.problem);
  if (!library) {
    cu.problem = fmt::format("NVIDIA's driver cannot be loaded: {}", cu.problem);
    return cu;
  }

  const auto find = [&](auto& entry) {
    entry.unchecked = reinterpret_cast<decltype(entry.unchecked)>(find_function(library, entry.symbol));
    if (!entry.unchecked) cu.problem = fmt::format("NVIDIA's driver lacks {}: it must serve CUDA 11.4", entry.symbol);
  };
#define KILN_FIND(name, ...) find(cu.name);
  KILN_CUDA_FUNCTIONS(KILN_FIND)
#undef KILN_FIND
  if (!cu.problem.empty()) return cu;

  if (const Result result = cu.init.unchecked(0); result != kSuccess) {
    cu.problem = describe_failure(cu, cu.init.symbol, result);
  }
  return cu;
}

}  // namespace

const Driver& driver() {
  static const Driver opened = open_driver();
  return opened;
}

void report_failure(const char* symbol, Result result, const std::string& detail) {
  fail(result == kOutOfMemory ? Status::OutOfMemory : Status::DeviceError, "{}{}{}",
       describe_failure(driver(), symbol, result), detail.empty() ? "" : ": ", detail);
}

}  // namespace kiln::cuda
