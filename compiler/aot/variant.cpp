#include "compiler/aot/variant.h"

#include "compiler/aot/coverage.h"
#include "compiler/tir/passes.h"
#include "vm/prepare.h"

namespace kiln::aot {
namespace {

// A target whose constants the host computes.
class CrossBackend final : public Backend {
 public:
  CrossBackend(const Backend& target, const Backend& host) : target_(target), host_(host) {}

  const Rules& rules() const override { return target_.rules(); }
  Limits limits() const override { return target_.limits(); }
  Expr can_run(const tir::Kernel& kernel) const override { return target_.can_run(kernel); }
  const Backend& fallback() const override { return target_.fallback(); }
  const Backend* for_constants() const override { return &host_; }

  std::string identity() const override { return target_.identity(); }
  std::string compile(const tir::Kernel& kernel) const override { return target_.compile(kernel); }
  std::shared_ptr<const Kernel> load(const std::string& image) const override { return target_.load(image); }
  std::string listing_stages() const override { return target_.listing_stages(); }
  std::optional<std::string> listing(const tir::Kernel& kernel, std::string_view stage) const override {
    return target_.listing(kernel, stage);
  }

 private:
  const Backend& target_;
  const Backend& host_;
};

}  // namespace

std::vector<Port> compiled_inputs(const Program& program, std::span<const Array> examples, std::vector<FreeSize> axes) {
  check_dynamic_axes(program, examples, axes);
  std::vector<Port> ports = program.inputs;
  for (size_t i = 0; i < ports.size(); ++i) {
    std::vector<Port::Dim>& shape = ports[i].shape ? *ports[i].shape : ports[i].shape.emplace(examples[i].rank);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Port::Dim& dim = shape[axis];
      if (dim.typical == 0) dim.typical = examples[i].dims[axis];
      if (!dim.is_dynamic) dim.size = examples[i].dims[axis];
    }
  }
  for (const FreeSize& axis : axes) {
    Port::Dim& dim = ports[axis.input].shape.value()[axis.index];
    dim = {.name = dim.name,
           .is_dynamic = true,
           .least = axis.least,
           .most = axis.most,
           .typical = examples[axis.input].dims[axis.index]};
  }
  for (Port& port : ports) {
    for (Port::Dim& dim : port.shape.value()) {
      if (!dim.is_dynamic) dim = {.size = dim.size};
    }
  }
  return ports;
}

void compile_variant(const Compiler& compiler, const Backend& backend, const std::vector<Port>& ports,
                     std::span<const Array> examples, Bakery& bakery, CompiledModel::Variant& variant) {
  std::unordered_map<Digest, int32_t> images;
  const auto image_of = [&](const PlannedLaunch& launch) {
    const auto [entry, is_new] = images.try_emplace(launch.identity, static_cast<int32_t>(images.size()));
    const Backend& generator = launch.falls_back ? backend.fallback() : backend;
    if (is_new) variant.images.push_back(generator.compile(tir::prepare_for_codegen(launch.kernel)));
    return entry->second;
  };

  for (const std::vector<Draft>& drafts : cover(compiler, CrossBackend(backend, bakery.backend()), ports, examples)) {
    variant.regions.emplace_back();
    for (const Draft& draft : drafts) {
      CompiledModel::Entry entry{bakery.bake(draft)};
      // The kernels that only made constants drop out.
      std::unordered_map<int, int> renumbered;
      for (Plan::Site& site : entry.plan.sites) {
        const auto [kernel, is_new] = renumbered.try_emplace(site.kernel, static_cast<int>(renumbered.size()));
        if (is_new) entry.images.push_back(image_of(*draft.planned->kernels[site.kernel]));
        site.kernel = kernel->second;
      }
      entry.plan.kernel_count = static_cast<int>(entry.images.size());
      variant.regions.back().push_back(std::move(entry));
    }
  }
}

}  // namespace kiln::aot
