#include "targets/vulkan/requirements.h"

#include <algorithm>
#include <utility>

#include "vm/memory.h"

namespace kiln::vulkan {

const char* shortfall(const Description& device, const Description& needed) {
  const auto has = [&](auto field) { return device.*field >= needed.*field; };
  using D = Description;
  const std::pair<bool, const char*> checks[] = {
      {needed.subgroup_size == 1 || needed.subgroup_size == device.subgroup_size, "subgroups of another size"},
      {has(&D::workgroup_count) && has(&D::workgroup_threads), "more or larger workgroups"},
      {has(&D::shared_bytes), "more shared memory"},
      {has(&D::push_constant_bytes), "more push constants"},
      {has(&D::bindings), "more bindings"},
      {has(&D::binding_bytes) && has(&D::allocation_bytes), "larger buffers"},
      {device.binding_alignment <= std::max<int64_t>(needed.binding_alignment, kAlignment), "finer buffer offsets"},
      {has(&D::storage8) && has(&D::storage16), "8-bit or 16-bit storage"},
      {has(&D::float64), "float64"},
      {has(&D::keeps_specials32) && has(&D::keeps_specials64) && has(&D::keeps_subnormals32) &&
           has(&D::rounds_to_even32),
       "float controls"},
      {has(&D::fuses_fma), "a fused multiply-add"},
      {has(&D::loop_trips), "longer loops"},
  };
  for (const auto& [is_met, what] : checks) {
    if (!is_met) return what;
  }
  return nullptr;
}

}  // namespace kiln::vulkan
