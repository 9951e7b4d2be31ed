#include "array.h"

#include <fmt/format.h>

#include <bit>
#include <type_traits>

namespace kiln::cli {
namespace {

// The upper half of a float32.
class BFloat16 {
 public:
  explicit BFloat16(long double value) : bits_(std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16) {}
  explicit operator long double() const { return std::bit_cast<float>(uint32_t{bits_} << 16); }

 private:
  uint16_t bits_;
};

// Calls the action with the data as a pointer to its element type.
template <class Action>
auto with_elements(kiln_dtype dtype, void* data, const Action& action) {
  switch (dtype) {
    case KILN_FLOAT16: return action(static_cast<_Float16*>(data));
    case KILN_BFLOAT16: return action(static_cast<BFloat16*>(data));
    case KILN_FLOAT32: return action(static_cast<float*>(data));
    case KILN_FLOAT64: return action(static_cast<double*>(data));
    case KILN_INT8: return action(static_cast<int8_t*>(data));
    case KILN_INT16: return action(static_cast<int16_t*>(data));
    case KILN_INT32: return action(static_cast<int32_t*>(data));
    case KILN_INT64: return action(static_cast<int64_t*>(data));
    case KILN_BOOL:
    case KILN_UINT8: return action(static_cast<uint8_t*>(data));
    case KILN_UINT16: return action(static_cast<uint16_t*>(data));
    case KILN_UINT32: return action(static_cast<uint32_t*>(data));
    case KILN_UINT64: return action(static_cast<uint64_t*>(data));
    default: throw std::runtime_error(fmt::format("unknown dtype number {}", dtype));
  }
}

}  // namespace

size_t byte_count(kiln_dtype dtype, std::span<const int64_t> shape) {
  auto count = static_cast<int64_t>(kiln_dtype_size(dtype));
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) {
      throw std::runtime_error(fmt::format("the shape [{}] is too large", fmt::join(shape, ", ")));
    }
  }
  return count;
}

bool is_float(kiln_dtype dtype) {
  return dtype == KILN_FLOAT16 || dtype == KILN_BFLOAT16 || dtype == KILN_FLOAT32 || dtype == KILN_FLOAT64;
}

long double load_element(const kiln_tensor& tensor, size_t index) {
  return with_elements(tensor.dtype, tensor.data,
                       [&](const auto* elements) { return static_cast<long double>(elements[index]); });
}

void store_element(Array& array, size_t index, long double value) {
  with_elements(array.dtype, array.data.data(), [&]<class T>(T* elements) { elements[index] = static_cast<T>(value); });
}

}  // namespace kiln::cli
