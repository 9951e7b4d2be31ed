#include "abi/jit/backends.h"

#include "targets/cpu/backend.h"
#include "targets/cuda/backend.h"
#include "targets/vulkan/backend.h"

namespace kiln::api {

std::shared_ptr<const Backend> backend_for(const OpenDevice& opened, const kiln_runtime_options& options) {
  if (const auto cuda = std::dynamic_pointer_cast<CudaDevice>(opened.device))
    return make_cuda_backend(cuda, options.allow_tf32 != 0);
  std::shared_ptr<const Backend> cpu = make_cpu_backend(
      find_processor(opened.instruction_set ? opened.instruction_set->name : "", options.allow_bf16 != 0));
  const auto vulkan = std::dynamic_pointer_cast<VulkanDevice>(opened.device);
  return vulkan ? make_vulkan_backend(vulkan->description(), cpu, vulkan) : cpu;
}

std::shared_ptr<const Backend> open_backend(std::string_view name) {
  const auto [kind, variant] = parse_device_name(name);
  if (kind == "cpu") return make_cpu_backend(find_processor(variant));
  if (kind == "cuda") return make_cuda_backend(variant);
  if (!variant.empty() && variant != "minimum") {
    fail(Status::InvalidArgument, "the Vulkan targets are \"vulkan\" and \"vulkan:minimum\", and this one has \"{}\"",
         variant);
  }
  return make_vulkan_backend(variant.empty() ? vulkan::kDesktop : vulkan::Description{}, open_backend("cpu"), nullptr);
}

}  // namespace kiln::api
