// Loading a model that was compiled ahead of time: the choice of a variant, and what its images are to each device.
#include <charconv>

#include "abi/handles.h"
#include "targets/cpu/device.h"
#include "targets/cuda/device.h"
#include "targets/vulkan/device.h"
#include "targets/vulkan/requirements.h"
#include "vm/archive.h"
#include "vm/compiled_model.h"

using namespace kiln;

namespace {

using Variant = CompiledModel::Variant;

// How to load a variant's images or, if the runtime cannot run it, why not.
struct Fit {
  ImageLoader load;
  std::string obstacle;
};

Fit fit_cpu(const kiln_runtime& runtime, const kiln_compiled& object, const Variant& variant) {
  const InstructionSet& set = find_instruction_set(variant.instruction_set);
  if (!set.runs_here()) return {.obstacle = fmt::format("this processor lacks {}", set.name)};
  if (runtime.instruction_set && &set < runtime.instruction_set)
    return {.obstacle = fmt::format("the runtime keeps to {}", runtime.instruction_set->name)};
  return {[&object](const std::string& image) {
    uint64_t index = object.function_count;
    std::from_chars(image.data(), image.data() + image.size(), index);
    ensure(index < object.function_count, "an image names a function of its object");
    return std::make_shared<CpuKernel>(reinterpret_cast<CpuKernel::Function>(object.functions[index]));
  }};
}

Fit fit_vulkan(const std::shared_ptr<VulkanDevice>& device, const Fit& on_host, const Variant& variant) {
  const auto needed = from_archive<vulkan::Description>(variant.requirements);
  if (const char* lack = vulkan::shortfall(device->description(), needed))
    return {.obstacle = fmt::format("it needs {}", lack)};
  const auto falls_back = [](const std::string& bytes) {
    return vulkan::Image::from_bytes(bytes).header.is_fallback != 0;
  };
  if (!on_host.load && std::ranges::any_of(variant.images, falls_back)) return on_host;
  return {[device, on_host](const std::string& bytes) {
    const vulkan::Image image = vulkan::Image::from_bytes(bytes);
    return image.header.is_fallback ? device->adopt(image, on_host.load(image.code)) : device->load(image);
  }};
}

Fit fit_cuda(const std::shared_ptr<CudaDevice>& device, const Variant& variant) {
  const CudaProperties& gpu = device->properties();
  const int capability = from_archive<int>(variant.requirements);
  Fit other_gpu{.obstacle = fmt::format("this GPU is sm_{}", gpu.compute_capability)};
  if (gpu.compute_capability < capability) return other_gpu;
  for (const std::string& image : variant.images) {
    const auto kernel = from_archive<PtxKernel>(image);
    if (kernel.is_for_sm_90_alone() && gpu.compute_capability != capability) return other_gpu;
    if (kernel.shared_bytes > gpu.shared_bytes) return {.obstacle = "it needs more shared memory"};
  }
  return {
      [device](const std::string& image) { return device->load(device->assemble(from_archive<PtxKernel>(image))); }};
}

Fit fit(const kiln_runtime& runtime, const kiln_compiled& object, const Variant& variant) {
  const auto vulkan = std::dynamic_pointer_cast<VulkanDevice>(runtime.device);
  const auto cuda = std::dynamic_pointer_cast<CudaDevice>(runtime.device);
  if (!variant.target.starts_with(vulkan ? "vulkan" : cuda ? "cuda" : "cpu"))
    return {.obstacle = "the runtime has another device"};
  if (cuda) return fit_cuda(cuda, variant);
  const Fit on_host = fit_cpu(runtime, object, variant);
  return vulkan ? fit_vulkan(vulkan, on_host, variant) : on_host;
}

}  // namespace

kiln_status kiln_model_load_compiled(kiln_runtime* runtime, const kiln_compiled* compiled, kiln_model** model,
                                     kiln_error** error) {
  return api::guarded(error, [&] {
    api::required(model, "model") = nullptr;
    const kiln_runtime& owner = api::required(runtime, "runtime");
    CompiledModel stored = read_compiled_model(api::required(compiled, "compiled"));
    std::string obstacles;
    for (Variant& variant : stored.variants) {
      auto [load, obstacle] = fit(owner, *compiled, variant);
      if (!load) {
        obstacles += fmt::format("{}{} ({})", obstacles.empty() ? "" : ", ", variant.target, obstacle);
        continue;
      }
      auto made = std::make_unique<kiln_model>();
      made->model =
          std::make_shared<Model>(std::move(stored.program), owner.device,
                                  make_lookup(std::move(variant), std::move(load)), owner.most_plans, owner.allocator);
      *model = made.release();
      return;
    }
    fail(Status::DeviceError, "no variant of the compiled model can run here: it has {}", obstacles);
  });
}
