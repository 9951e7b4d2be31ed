#include "targets/vulkan/adapter.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <set>

#include "vm/error.h"

namespace kiln::vulkan {
namespace {

// In order of preference.
constexpr std::pair<VkPhysicalDeviceType, const char*> kKinds[] = {
    {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, "discrete GPU"},
    {VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, "integrated GPU"},
    {VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, "virtual GPU"},
    {VK_PHYSICAL_DEVICE_TYPE_OTHER, "accelerator"},
    {VK_PHYSICAL_DEVICE_TYPE_CPU, "software"},
};

const auto* kind_of(const Adapter& adapter) {
  return std::find_if(std::begin(kKinds), std::end(kKinds) - 1,
                      [&](const auto& kind) { return kind.first == adapter.properties.deviceType; });
}

// NVIDIA, AMD, Intel, Arm and Apple, whose GPUs have the instruction. Elsewhere kernels make do without.
constexpr uint32_t kVendorsWithFma[] = {0x10DE, 0x1002, 0x8086, 0x13B5, 0x106B};

// Calls one of Vulkan's functions that first give a count, then fill an array.
template <class Item>
std::vector<Item> enumerate(const auto& function, auto... arguments) {
  uint32_t count = 0;
  const auto call = [&](Item* items) {
    if constexpr (std::is_void_v<decltype(function(arguments..., &count, items))>) {
      function(arguments..., &count, items);
    } else {
      check(function(arguments..., &count, items), "list what the driver has");
    }
  };
  call(nullptr);
  std::vector<Item> items(count);
  if (count > 0) call(items.data());
  items.resize(count);
  return items;
}

void chain(auto& head, auto& link) {
  link.pNext = head.pNext;
  head.pNext = &link;
}

// The structs in which features are both reported and asked for.
struct FeatureStructs {
  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDevice16BitStorageFeatures storage16{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
  VkPhysicalDevice8BitStorageFeatures storage8{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroups{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
};

std::set<std::string> extensions_of(const InstanceFunctions& vk, VkPhysicalDevice device) {
  std::set<std::string> extensions;
  for (const auto& extension :
       enumerate<VkExtensionProperties>(vk.vkEnumerateDeviceExtensionProperties, device, nullptr)) {
    extensions.insert(extension.extensionName);
  }
  return extensions;
}

Description describe(const InstanceFunctions& vk, VkPhysicalDevice device) {
  const std::set<std::string> extensions = extensions_of(vk, device);
  FeatureStructs features;
  chain(features.core, features.storage16);
  if (extensions.contains(VK_KHR_8BIT_STORAGE_EXTENSION_NAME)) chain(features.core, features.storage8);
  if (extensions.contains(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) chain(features.core, features.subgroups);
  vk.vkGetPhysicalDeviceFeatures2(device, &features.core);

  VkPhysicalDeviceProperties2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceSubgroupProperties subgroup{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties memory{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceFloatControlsProperties floats{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  chain(core, subgroup);
  chain(core, memory);
  if (extensions.contains(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME)) chain(core, floats);
  if (extensions.contains(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) chain(core, nvidia);
  vk.vkGetPhysicalDeviceProperties2(device, &core);

  const VkPhysicalDeviceLimits& limits = core.properties.limits;
  const bool shuffles = features.subgroups.computeFullSubgroups &&
                        (subgroup.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
                        (subgroup.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0;
  const bool is_discrete = core.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  const auto capped = [](uint64_t limit, int64_t most) {
    return static_cast<int64_t>(std::min<uint64_t>(limit, most));
  };
  // Buffers of 4 GiB and more need VK_KHR_maintenance4 to be known to work.
  const int64_t allocation_bytes = std::bit_floor<uint64_t>(capped(memory.maxMemoryAllocationSize, UINT32_MAX));

  Description d;
  d.workgroup_count = capped(limits.maxComputeWorkGroupCount[0], INT32_MAX);
  d.workgroup_threads =
      std::bit_floor(std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]));
  d.shared_bytes = limits.maxComputeSharedMemorySize;
  d.push_constant_bytes = capped(limits.maxPushConstantsSize, kDesktop.push_constant_bytes);
  d.bindings = capped(std::min({limits.maxPerStageDescriptorStorageBuffers, limits.maxDescriptorSetStorageBuffers,
                                limits.maxPerStageResources}),
                      kDesktop.bindings);
  d.binding_bytes = capped(limits.maxStorageBufferRange, allocation_bytes) / 4 * 4;
  d.binding_alignment = std::max<int64_t>(limits.minStorageBufferOffsetAlignment, 16);
  d.allocation_bytes = allocation_bytes;
  d.subgroup_size = shuffles ? subgroup.subgroupSize : 1;
  d.storage8 = features.storage8.storageBuffer8BitAccess;
  d.storage16 = features.storage16.storageBuffer16BitAccess;
  d.float64 = features.core.features.shaderFloat64;
  d.keeps_specials32 = floats.shaderSignedZeroInfNanPreserveFloat32;
  d.keeps_specials64 = floats.shaderSignedZeroInfNanPreserveFloat64;
  d.keeps_subnormals32 = floats.shaderDenormPreserveFloat32 &&
                         floats.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
  d.rounds_to_even32 = floats.shaderRoundingModeRTEFloat32 &&
                       floats.roundingModeIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
  d.fuses_fma = std::ranges::count(kVendorsWithFma, core.properties.vendorID) > 0;
  // lavapipe's guard against shaders that never end.
  if (core.properties.vendorID == VK_VENDOR_ID_MESA) d.loop_trips = 65535;
  if (is_discrete) d.multiprocessors = kDesktop.multiprocessors;
  if (nvidia.shaderSMCount > 0) d.multiprocessors = nvidia.shaderSMCount;
  return d;
}

// Null if the device is too old, or the queue family cannot compute. Without one, it takes the first that can.
std::optional<Adapter> examine(const std::shared_ptr<const Instance>& instance, VkPhysicalDevice device,
                               std::optional<uint32_t> queue_family = std::nullopt) {
  const InstanceFunctions& vk = instance->vk;
  Adapter adapter{instance, device};
  vk.vkGetPhysicalDeviceProperties(device, &adapter.properties);
  if (adapter.properties.apiVersion < VK_API_VERSION_1_1) return std::nullopt;

  const auto families = enumerate<VkQueueFamilyProperties>(vk.vkGetPhysicalDeviceQueueFamilyProperties, device);
  const auto computes = [](const auto& family) { return (family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; };
  adapter.queue_family = queue_family.value_or(std::ranges::find_if(families, computes) - families.begin());
  if (adapter.queue_family >= families.size() || !computes(families[adapter.queue_family])) return std::nullopt;

  vk.vkGetPhysicalDeviceMemoryProperties(device, &adapter.memory);
  adapter.timestamp_bits = families[adapter.queue_family].timestampValidBits;
  adapter.description = describe(vk, device);
  return adapter;
}

}  // namespace

std::string Adapter::summary() const {
  return fmt::format("{}, {}, Vulkan {}.{}", properties.deviceName, kind_of(*this)->second,
                     VK_API_VERSION_MAJOR(properties.apiVersion), VK_API_VERSION_MINOR(properties.apiVersion));
}

std::vector<Adapter> find_adapters() {
  const std::shared_ptr<const Instance> instance = open_instance();
  std::vector<Adapter> adapters;
  for (VkPhysicalDevice device :
       enumerate<VkPhysicalDevice>(instance->vk.vkEnumeratePhysicalDevices, instance->handle)) {
    if (std::optional<Adapter> adapter = examine(instance, device)) adapters.push_back(*std::move(adapter));
  }
  std::ranges::stable_sort(adapters, {}, kind_of);
  return adapters;
}

Adapter lent_adapter(const LentDevice& lent) {
  auto* const handle = static_cast<VkInstance>(lent.instance);
  const auto look_up = reinterpret_cast<PFN_vkGetInstanceProcAddr>(lent.get_instance_proc_addr);
  const auto instance = std::make_shared<const Instance>(Instance{handle, {look_up, handle}});
  auto* const device = static_cast<VkPhysicalDevice>(lent.physical_device);
  std::optional<Adapter> adapter = examine(instance, device);
  if (!adapter) fail(Status::DeviceError, "the physical device lacks Vulkan 1.1 or a queue that can compute");
  if (lent.device) adapter = examine(instance, device, lent.queue_family);
  if (!adapter) fail(Status::InvalidArgument, "the device has no queue family {} that can compute", lent.queue_family);
  return *std::move(adapter);
}

VkDevice create_device(const Adapter& adapter, Features wanted) {
  std::vector<const char*> extensions = extensions_for(wanted);
  // A device that offers this one, as those layered on Metal do, may not be made without it.
  constexpr const char* kPortability = "VK_KHR_portability_subset";
  if (extensions_of(adapter.instance->vk, adapter.handle).contains(kPortability)) extensions.push_back(kPortability);

  FeatureStructs features;
  features.core.features.shaderFloat64 = (wanted & kFloat64) != 0;
  features.storage16.storageBuffer16BitAccess = (wanted & kStorage16) != 0;
  features.storage8.storageBuffer8BitAccess = VK_TRUE;
  features.subgroups.computeFullSubgroups = VK_TRUE;
  chain(features.core, features.storage16);
  if (wanted & kStorage8) chain(features.core, features.storage8);
  if (wanted & kFullSubgroups) chain(features.core, features.subgroups);

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.core,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = nullptr;
  check(adapter.instance->vk.vkCreateDevice(adapter.handle, &info, nullptr, &device), "open the device");
  return device;
}

}  // namespace kiln::vulkan
