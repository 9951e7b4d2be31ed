#include "abi/targets.h"

#include <charconv>

#include "abi/handles.h"
#include "targets/cpu/device.h"
#include "targets/cuda/device.h"
#include "targets/vulkan/device.h"
#include "vm/error.h"
#include "vm/pool.h"

namespace kiln::api {
namespace {

struct Kind {
  std::string_view name;
  std::vector<DeviceEntry> (*list)();
  OpenDevice (*open)(std::string_view variant, const DeviceOptions& options);
};

constexpr Kind kCpu{
    .name = "cpu",
    .list = []() -> std::vector<DeviceEntry> {
      return {{"cpu", fmt::format("{} with {}, {} threads", processor_name(), host_instruction_set().name,
                                  default_thread_count())}};
    },
    .open = [](std::string_view variant, const DeviceOptions& options) -> OpenDevice {
      const InstructionSet* set = variant.empty() ? nullptr : &find_instruction_set(variant);
      if (set && !set->runs_here()) fail(Status::DeviceError, "this processor lacks {}", variant);
      return {make_cpu_device(options.workers, options.allocator), set};
    },
};

// The variant of a GPU device is its position in the list; none is the first.
int ordinal_of(std::string_view variant) {
  int ordinal = 0;
  const auto [stop, problem] = std::from_chars(variant.begin(), variant.end(), ordinal);
  if (variant.empty() || (stop == variant.end() && problem == std::errc())) return ordinal;
  fail(Status::InvalidArgument,
       "a GPU is chosen by its number, as in \"cuda:1\" or \"vulkan:1\", and this name has \"{}\"", variant);
}

constexpr Kind kCuda{
    .name = "cuda",
    .list = []() -> std::vector<DeviceEntry> {
      std::vector<DeviceEntry> entries;
      for (const CudaProperties& gpu : list_cuda_devices()) {
        entries.push_back({entries.empty() ? "cuda" : fmt::format("cuda:{}", entries.size()),
                           fmt::format("{}, sm_{}", gpu.name, gpu.compute_capability)});
      }
      return entries;
    },
    .open = [](std::string_view variant, const DeviceOptions&) -> OpenDevice {
      return {open_cuda_device(ordinal_of(variant))};
    },
};

constexpr std::string_view kVulkanMinimum = "minimum";

constexpr Kind kVulkan{
    .name = "vulkan",
    .list = []() -> std::vector<DeviceEntry> {
      std::vector<DeviceEntry> entries;
      for (const std::string& summary : list_vulkan_devices()) {
        entries.push_back({entries.empty() ? "vulkan" : fmt::format("vulkan:{}", entries.size()), summary});
      }
      return entries;
    },
    .open = [](std::string_view variant, const DeviceOptions& options) -> OpenDevice {
      const OpenDevice host = kCpu.open("", options);
      const bool is_minimal = variant == kVulkanMinimum;
      return {open_vulkan_device(
          {is_minimal ? 0 : ordinal_of(variant), is_minimal, host.device, options.disk, options.vulkan})};
    },
};

constexpr const Kind* kKinds[] = {&kCpu, &kCuda, &kVulkan};

std::pair<const Kind&, std::string_view> parse(std::string_view name) {
  const size_t colon = name.find(':');
  std::string known;
  for (const Kind* kind : kKinds) {
    if (kind->name == name.substr(0, colon))
      return {*kind, colon == std::string_view::npos ? "" : name.substr(colon + 1)};
    known += fmt::format("{}{}", known.empty() ? "" : ", ", kind->name);
  }
  fail(Status::DeviceError, "there is no device or target \"{}\": this build has {}", name, known);
}

}  // namespace

DeviceName parse_device_name(std::string_view name) {
  const auto [kind, variant] = parse(name);
  return {kind.name, variant};
}

std::vector<DeviceEntry> list_devices() {
  std::vector<DeviceEntry> all;
  for (const Kind* kind : kKinds) std::ranges::move(kind->list(), std::back_inserter(all));
  return all;
}

OpenDevice open_device(std::string_view name, const DeviceOptions& options) {
  const auto [kind, variant] = parse(name);
  if (options.vulkan && (&kind != &kVulkan || !(variant.empty() || variant == kVulkanMinimum))) {
    fail(Status::InvalidArgument, "with a renderer's device the name is \"vulkan\" or \"vulkan:minimum\", not \"{}\"",
         name);
  }
  return kind.open(variant, options);
}

}  // namespace kiln::api
