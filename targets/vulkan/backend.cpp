#include "targets/vulkan/backend.h"

#include <spirv-tools/libspirv.h>

#include <algorithm>
#include <cstring>

#include "compiler/rules/gpu/gpu_rules.h"
#include "targets/vulkan/spirv/codegen.h"
#include "vm/error.h"

namespace kiln {
namespace vulkan {
namespace {

std::string disassemble(const std::string& code) {
  std::vector<uint32_t> words(code.size() / 4);
  std::memcpy(words.data(), code.data(), code.size());
  const std::unique_ptr<spv_context_t, decltype(&spvContextDestroy)> context(spvContextCreate(SPV_ENV_VULKAN_1_1),
                                                                             spvContextDestroy);
  spv_text made = nullptr;
  spvBinaryToText(context.get(), words.data(), words.size(),
                  SPV_BINARY_TO_TEXT_OPTION_INDENT | SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES, &made, nullptr);
  const std::unique_ptr<spv_text_t, decltype(&spvTextDestroy)> text(made, spvTextDestroy);
  ensure(text != nullptr, "a module can be disassembled");
  return {text->str, text->length};
}

// The host's backend, with each image marked as one for the CPU.
class FallbackBackend final : public Backend {
 public:
  FallbackBackend(std::shared_ptr<const Backend> host, std::shared_ptr<VulkanDevice> device)
      : host_(std::move(host)), device_(std::move(device)) {}

  const Rules& rules() const override { return host_->rules(); }
  std::string identity() const override { return host_->identity(); }

  std::string compile(const tir::Kernel& kernel) const override {
    return Image{{.is_fallback = 1}, spirv::access_of(kernel), host_->compile(kernel)}.to_bytes();
  }

  std::shared_ptr<const Kernel> load(const std::string& bytes) const override {
    const Image image = Image::from_bytes(bytes);
    return device_->adopt(image, host_->load(image.code));
  }

  std::optional<std::string> listing(const tir::Kernel&, std::string_view stage) const override {
    if (stage == "spirv") return "; The device cannot run this kernel, so the CPU does.\n";
    return stage == "spv" ? std::optional("") : std::nullopt;
  }

  std::string listing_stages() const override { return "spirv, spv"; }

 private:
  std::shared_ptr<const Backend> host_;
  std::shared_ptr<VulkanDevice> device_;
};

class VulkanBackend final : public Backend {
 public:
  VulkanBackend(const Description& d, std::shared_ptr<const Backend> host, std::shared_ptr<VulkanDevice> device)
      : description_(d),
        rules_(make_gpu_rules({.subgroup_size = d.subgroup_size,
                               .block_threads = static_cast<int>(d.workgroup_threads),
                               .shared_bytes = d.shared_bytes,
                               .multiprocessors = d.multiprocessors,
                               .buffers = d.bindings})),
        fallback_(std::move(host), device),
        device_(std::move(device)) {}

  const Rules& rules() const override { return *rules_; }
  const Backend& fallback() const override { return fallback_; }
  Expr can_run(const tir::Kernel& kernel) const override { return spirv::is_supported(kernel, description_); }

  Limits limits() const override {
    // Kernels count elements in signed 32-bit integers.
    return {.buffers = description_.bindings,
            .buffer_bytes = std::min<int64_t>(description_.binding_bytes, INT32_MAX),
            .alignment = std::max<int64_t>(description_.binding_alignment, kAlignment),
            .segment_bytes = description_.allocation_bytes};
  }

  std::string identity() const override {
    static_assert(std::has_unique_object_representations_v<Description>);
    const Digest digest = Digest::of(&description_, sizeof description_);
    return fmt::format("vulkan {} {} with {}", digest.high, digest.low, fallback_.identity());
  }

  std::string compile(const tir::Kernel& kernel) const override {
    return spirv::generate(kernel, description_).to_bytes();
  }

  std::shared_ptr<const Kernel> load(const std::string& bytes) const override {
    const Image image = Image::from_bytes(bytes);
    return image.header.is_fallback ? fallback_.load(bytes) : device_->load(image);
  }

  std::optional<std::string> listing(const tir::Kernel& kernel, std::string_view stage) const override {
    if (stage == "spirv") return disassemble(spirv::generate(kernel, description_).code);
    if (stage == "spv") return spirv::generate(kernel, description_).code;
    return std::nullopt;
  }

  std::string listing_stages() const override { return fallback_.listing_stages(); }

 private:
  Description description_;
  std::unique_ptr<Rules> rules_;
  FallbackBackend fallback_;
  std::shared_ptr<VulkanDevice> device_;
};

}  // namespace
}  // namespace vulkan

std::shared_ptr<Backend> make_vulkan_backend(const vulkan::Description& description,
                                             std::shared_ptr<const Backend> host,
                                             std::shared_ptr<VulkanDevice> device) {
  return std::make_shared<vulkan::VulkanBackend>(description, std::move(host), std::move(device));
}

}  // namespace kiln
