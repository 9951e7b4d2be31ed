#pragma once

#include <cstdint>

namespace kiln::vulkan {

// All that kiln asks of a Vulkan device. The defaults are the least that Vulkan 1.1 promises.
struct Description {
  int64_t workgroup_count = 65535;  // along x; the specification's minimum serves for y
  int64_t workgroup_threads = 128;
  int64_t shared_bytes = 16 << 10;
  int32_t push_constant_bytes = 128;
  int32_t bindings = 4;
  int64_t binding_bytes = int64_t{1} << 27;
  int64_t binding_alignment = 256;
  int64_t allocation_bytes = int64_t{1} << 30;  // a power of two

  int32_t subgroup_size = 1;  // more only where subgroups can be made full, and can shuffle
  bool storage8 = false;
  bool storage16 = false;
  bool float64 = false;

  // The float controls that a module may ask for.
  bool keeps_specials32 = false;  // signed zeros, infinities and NaN
  bool keeps_specials64 = false;
  bool keeps_subnormals32 = false;
  bool rounds_to_even32 = false;

  // Vulkan has no query for these.
  bool fuses_fma = false;
  int32_t multiprocessors = 8;
  int64_t loop_trips = INT64_MAX;  // of all the loops of one thread together, after which the driver ends them silently
};

// A desktop GPU, for showing code where there is no device.
inline constexpr Description kDesktop{
    .workgroup_count = INT32_MAX,
    .workgroup_threads = 1024,
    .shared_bytes = 48 << 10,
    .push_constant_bytes = 256,
    .bindings = 64,
    .binding_bytes = int64_t{1} << 31,
    .binding_alignment = 16,
    .allocation_bytes = int64_t{1} << 31,
    .subgroup_size = 32,
    .storage8 = true,
    .storage16 = true,
    .float64 = true,
    .keeps_specials32 = true,
    .keeps_specials64 = true,
    .rounds_to_even32 = true,
    .fuses_fma = true,
    .multiprocessors = 64,
};

// The least limits and no optional feature, but the same arithmetic: a description that `device` also meets.
constexpr Description cut_to_minimum(const Description& device) {
  return {.keeps_specials32 = device.keeps_specials32,
          .keeps_subnormals32 = device.keeps_subnormals32,
          .rounds_to_even32 = device.rounds_to_even32,
          .fuses_fma = device.fuses_fma,
          .loop_trips = device.loop_trips};
}

}  // namespace kiln::vulkan
