#include "compiler/aot/bakery.h"

#include <algorithm>
#include <set>

#include "vm/integer.h"

namespace kiln::aot {
namespace {

// Code reaches its data through signed 32-bit offsets, and the app needs some of that range too.
constexpr uint64_t kMostBytes = 2'000'000'000;

// Fillers leave padding unwritten. It must hold nothing of this process, and be the same each time.
class ZeroingDevice final : public Device {
 public:
  explicit ZeroingDevice(std::shared_ptr<Device> host) : host_(std::move(host)) {}

  bool is_host() const override { return true; }
  // Constants that share no block can be freed one by one.
  int64_t segment_bytes() const override { return 0; }
  std::unique_ptr<Queue> make_queue() override { return host_->make_queue(); }

  Memory allocate(size_t bytes) override {
    Memory memory = host_->allocate(bytes);
    std::fill_n(memory.get(), bytes, std::byte{0});
    return memory;
  }

 private:
  std::shared_ptr<Device> host_;
};

}  // namespace

Bakery::Bakery(const Program& program, std::shared_ptr<KernelCache> kernels, std::shared_ptr<Device> host)
    : program_(program), kernels_(std::move(kernels)), device_(std::make_unique<ZeroingDevice>(std::move(host))) {}

// The other kernels stay null.
Specialization Bakery::with_fillers(const Compiler::Planned& planned) {
  std::set<int> fillers;
  for (const Plan::Constant& constant : planned.plan.constants) {
    for (const Plan::Site& site : constant.fillers) fillers.insert(site.kernel);
  }
  std::vector<Digest> identities;
  std::vector<const PlannedLaunch*> sources;
  for (const int kernel : fillers) {
    sources.push_back(planned.kernels[kernel]);
    identities.push_back(sources.back()->identity);
  }
  Specialization fetched;
  kernels_->fetch(identities, sources, fetched);

  Specialization result{planned.plan};
  result.kernels.resize(planned.kernels.size());
  for (auto next = fetched.kernels.begin(); const int kernel : fillers) result.kernels[kernel] = *next++;
  return result;
}

int Bakery::weight_for(const Plan::Constant& constant, const Memory& memory) {
  const auto [entry, is_new] =
      by_contents_.try_emplace(Digest::of(memory.get(), constant.bytes), static_cast<int>(extents_.size()));
  if (!is_new) return entry->second;
  const uint64_t offset = extents_.empty() ? 0 : round_up(extents_.back().offset + extents_.back().bytes, kAlignment);
  if (offset + constant.bytes > kMostBytes) {
    fail(Status::Unsupported,
         "the packed weights of all plans and variants come to more than the {} bytes that an object file can hold",
         kMostBytes);
  }
  extents_.push_back({offset, static_cast<uint64_t>(constant.bytes)});
  contents_.push_back(memory);
  return entry->second;
}

Plan Bakery::bake(const Draft& draft) {
  Specialization filled = with_fillers(*draft.planned);
  const std::vector<Memory> memory = store_.load(filled, draft.registers.data(), program_, *device_);

  // In the order of use, so that a run streams through them.
  Plan plan = std::move(filled.plan);
  const std::vector<Plan::Constant> constants = std::exchange(plan.constants, {});
  std::unordered_map<int32_t, int32_t> renumbered;
  for (Plan::Site& site : plan.sites) {
    for (auto& [space, index] : site.buffers) {
      if (space != Plan::Argument::Space::Constant) continue;
      const auto [entry, is_new] = renumbered.try_emplace(index, static_cast<int32_t>(plan.constants.size()));
      if (is_new) {
        const int weight = weight_for(constants[index], memory[index]);
        plan.constants.push_back({Digest::of(&weight, sizeof weight), constants[index].bytes, weight});
      }
      index = entry->second;
    }
  }
  return plan;
}

}  // namespace kiln::aot
