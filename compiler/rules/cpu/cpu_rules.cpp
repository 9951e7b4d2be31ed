#include "compiler/rules/cpu/cpu_rules.h"

#include "compiler/rules/cpu/domain.h"
#include "compiler/rules/cpu/narrow.h"
#include "vm/error.h"

namespace kiln {
namespace cpu {

std::pair<Tiling, const char*> tile(Domain& domain) {
  if (auto tiling = update(domain)) return {*tiling, "update"};
  if (auto tiling = contraction(domain)) return {*tiling, "contraction"};
  if (auto tiling = window(domain)) return {*tiling, "window"};
  if (auto tiling = row_reduction(domain)) return {*tiling, "row_reduction"};
  if (auto tiling = pointwise(domain)) return {*tiling, "pointwise"};
  report_bug("a nest has no reduction, or lanes along a spatial or a reduce axis");
}

}  // namespace cpu

namespace {

class CpuRules final : public Rules {
 public:
  explicit CpuRules(const CpuTarget& cpu) : cpu_(cpu) {}

  std::optional<Throughput> throughput() const override {
    return Throughput{.lanes = cpu_.vector_bytes / 4, .multiply_adds = 2, .streamed_bytes = cpu::kStreamedBytes};
  }

  Expr lane_axis(const Nest& nest, const Buffers& buffers) const override {
    return cpu::choose_lanes(nest, buffers, cpu_).axis;
  }

  std::optional<double> cost(const Nest& nest, const Buffers& buffers) const override {
    return cpu::choose_lanes(nest, buffers, cpu_).cost;
  }

  std::vector<Nest> adapt(Nest nest, Buffers& buffers) const override {
    return cpu::adapt_contraction(std::move(nest), buffers, cpu_);
  }

  bool accepts_chain(const Group& chain) const override { return cpu::accepts_chain(chain, cpu_); }

  bool accepts_siblings(const Group& group) const override { return cpu::are_siblings(group, cpu_); }

  Scheduled schedule(Group group) const override {
    if (auto by_panels = cpu::widen_by_panels(group, cpu_)) return {*std::move(by_panels), "widened_panels"};
    Scheduled result{Schedule(std::move(group))};
    Schedule& s = result.schedule;
    if (s.group().is_chain) {
      result.rule = cpu::chain(s, cpu_);
      return result;
    }
    const bool share_a_pass = cpu::are_siblings(s.group(), cpu_);
    // Siblings all go by the first one's cost, so that their tasks are alike, and they leave each other registers.
    int64_t tile_cost = 0;
    CpuTarget cpu = cpu_;
    if (share_a_pass) cpu.vector_registers = cpu.vector_registers * 7 / 4 / static_cast<int>(s.group().nests.size());
    for (int n = 0; n < s.group().nests.size(); ++n) {
      cpu::spread_reduction(s, n, cpu);
      cpu::Domain domain(s, n, cpu);
      auto [tiling, name] = cpu::tile(domain);
      if (n == 0 || !share_a_pass) tile_cost = tiling.tile_cost;
      tiling.tile_cost = tile_cost;
      cpu::distribute(s, tiling);
      if (share_a_pass && n > 0) s.compute_with_previous(n);
      result.rule = name;
    }
    return result;
  }

 private:
  CpuTarget cpu_;
};

}  // namespace

std::unique_ptr<Rules> make_cpu_rules(const CpuTarget& cpu) { return std::make_unique<CpuRules>(cpu); }

}  // namespace kiln
