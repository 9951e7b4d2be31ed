#include "abi/targets.h"

#include <charconv>

#include "targets/cpu/backend.h"
#include "targets/cpu/device.h"
#include "targets/cuda/backend.h"
#include "targets/vulkan/backend.h"
#include "vm/error.h"
#include "vm/pool.h"

namespace kiln::api {
namespace {

struct Kind {
  std::string_view name;
  std::vector<DeviceEntry> (*list)();
  OpenDevice (*open)(std::string_view variant, const DeviceOptions& options);
  std::shared_ptr<const Backend> (*backend)(std::string_view variant);
};

constexpr Kind kCpu{
    .name = "cpu",
    .list = []() -> std::vector<DeviceEntry> {
      return {{"cpu", fmt::format("{} with {}, {} threads", host_machine().processor, host_instruction_set().name,
                                  default_thread_count())}};
    },
    .open = [](std::string_view variant, const DeviceOptions& options) -> OpenDevice {
      if (!variant.empty() && !find_instruction_set(variant).runs_here())
        fail(Status::DeviceError, "this processor lacks {}", variant);
      return {make_cpu_device(options.threads), make_cpu_backend(find_processor(variant))};
    },
    .backend = [](std::string_view variant) -> std::shared_ptr<const Backend> {
      return make_cpu_backend(find_processor(variant));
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
    .open = [](std::string_view variant, const DeviceOptions& options) -> OpenDevice {
      const std::shared_ptr<CudaDevice> device = open_cuda_device(ordinal_of(variant));
      return {device, make_cuda_backend(device, options.allow_tf32)};
    },
    .backend = [](std::string_view variant) -> std::shared_ptr<const Backend> { return make_cuda_backend(variant); },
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
      const std::shared_ptr<VulkanDevice> device =
          open_vulkan_device({is_minimal ? 0 : ordinal_of(variant), is_minimal, host.device, options.disk});
      return {device, make_vulkan_backend(device->description(), host.backend, device)};
    },
    .backend = [](std::string_view variant) -> std::shared_ptr<const Backend> {
      if (!variant.empty() && variant != kVulkanMinimum) {
        fail(Status::InvalidArgument,
             "the Vulkan targets are \"vulkan\" and \"vulkan:minimum\", and this one has \"{}\"", variant);
      }
      return make_vulkan_backend(variant.empty() ? vulkan::kDesktop : vulkan::Description{}, kCpu.backend(""), nullptr);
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

std::vector<DeviceEntry> list_devices() {
  std::vector<DeviceEntry> all;
  for (const Kind* kind : kKinds) std::ranges::move(kind->list(), std::back_inserter(all));
  return all;
}

OpenDevice open_device(std::string_view name, const DeviceOptions& options) {
  const auto [kind, variant] = parse(name);
  return kind.open(variant, options);
}

std::shared_ptr<const Backend> open_backend(std::string_view name) {
  const auto [kind, variant] = parse(name);
  return kind.backend(variant);
}

}  // namespace kiln::api
