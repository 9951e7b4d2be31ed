#include "targets/vulkan/features.h"

#include "targets/vulkan/functions.h"

namespace kiln::vulkan {

Features features_of(const Description& d) {
  Features features = 0;
  if (d.float64) features |= kFloat64;
  if (d.storage16) features |= kStorage16;
  if (d.storage8) features |= kStorage8;
  if (d.subgroup_size > 1) features |= kFullSubgroups;
  if (d.keeps_specials32 || d.keeps_specials64 || d.keeps_subnormals32 || d.rounds_to_even32)
    features |= kFloatControls;
  return features;
}

Description limited_to(Features enabled, Description d) {
  if (!(enabled & kFloat64)) d.float64 = false;
  if (!(enabled & kStorage16)) d.storage16 = false;
  if (!(enabled & kStorage8)) d.storage8 = false;
  if (!(enabled & kFullSubgroups)) d.subgroup_size = 1;
  if (!(enabled & kFloatControls)) {
    d.keeps_specials32 = d.keeps_specials64 = d.keeps_subnormals32 = d.rounds_to_even32 = false;
  }
  return d;
}

std::vector<const char*> extensions_for(Features features) {
  std::vector<const char*> extensions;
  if (features & kStorage8) extensions.push_back(VK_KHR_8BIT_STORAGE_EXTENSION_NAME);
  if (features & kFullSubgroups) extensions.push_back(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  if (features & kFloatControls) extensions.push_back(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
  return extensions;
}

}  // namespace kiln::vulkan
