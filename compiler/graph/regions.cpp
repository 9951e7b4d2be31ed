#include "compiler/graph/regions.h"

#include <algorithm>
#include <set>

#include "compiler/ops/registry.h"

namespace kiln {
namespace {

constexpr int kOutside = -1;  // the region of inputs and constants

std::vector<int> live_nodes(const Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  for (const GraphPort& output : graph.outputs) needed[output.value] = true;
  std::vector<int> live;
  for (int n = static_cast<int>(graph.nodes.size()) - 1; n >= 0; --n) {
    const Node& node = graph.nodes[n];
    if (std::ranges::none_of(node.outputs, [&](ValueId v) { return v != kNoValue && needed[v]; })) continue;
    live.push_back(n);
    for (const ValueId v : node.inputs) {
      if (v != kNoValue) needed[v] = true;
    }
  }
  std::ranges::reverse(live);
  return live;
}

class Partitioner {
 public:
  explicit Partitioner(const Graph& graph)
      : graph_(graph),
        region_of_(graph.values.size(), kOutside),
        from_shapes_(graph.values.size()),
        slot_of_(graph.values.size(), -1) {}

  Partition run() {
    result_.regions.emplace_back();
    for (const int node : live_nodes(graph_)) place(node);
    result_.program.regions.resize(result_.regions.size());
    add_ports();
    for (int r = 0; r <= current(); ++r) {
      connect(r);
      result_.program.code.push_back({Opcode::CallRegion, r});
    }
    return std::move(result_);
  }

 private:
  int current() const { return static_cast<int>(result_.regions.size()) - 1; }

  // Whether legalization of a region can compute the value itself.
  bool is_known(ValueId v, int region) const {
    return v == kNoValue || graph_.values[v].constant || (region_of_[v] == region && from_shapes_[v]);
  }

  void place(int index) {
    const Node& node = graph_.nodes[index];
    for (int i = 0; i < node.inputs.size(); ++i) {
      const ValueId v = node.inputs[i];
      if (reads_as_value(node, i) && !is_known(v, current()) && region_of_[v] == current())
        result_.regions.emplace_back();
    }
    result_.regions.back().nodes.push_back(index);
    const bool known =
        reads_only_shape(node) || std::ranges::all_of(node.inputs, [&](ValueId v) { return is_known(v, current()); });
    for (const ValueId v : node.outputs) {
      if (v == kNoValue) continue;
      region_of_[v] = current();
      from_shapes_[v] = known;
    }
  }

  void add_output(int region, ValueId v) {
    const int slot = result_.program.slot_count++;
    result_.regions[region].outputs.push_back(v);
    result_.program.regions[region].outputs.push_back(slot);
    if (slot_of_[v] < 0) slot_of_[v] = slot;
  }

  void add_ports() {
    Program& program = result_.program;
    for (const auto& [port, value] : graph_.inputs) {
      program.inputs.push_back(port);
      slot_of_[value] = program.slot_count++;
    }
    for (const auto& [port, value] : graph_.outputs) {
      program.outputs.push_back(port);
      add_output(region_of_[value] == kOutside ? current() : region_of_[value], value);
    }
    for (const Value& value : graph_.values) {
      result_.weight_of.push_back(value.constant ? static_cast<int>(program.weights.size()) : -1);
      if (value.constant) program.weights.push_back(*value.constant);
    }
  }

  void connect(int r) {
    std::set<ValueId> read(result_.regions[r].outputs.begin(), result_.regions[r].outputs.end());
    std::set<ValueId> deciding;
    for (const int index : result_.regions[r].nodes) {
      const Node& node = graph_.nodes[index];
      for (int i = 0; i < node.inputs.size(); ++i) {
        read.insert(node.inputs[i]);
        if (reads_as_value(node, i)) deciding.insert(node.inputs[i]);
      }
    }
    for (const ValueId v : read) {
      if (v == kNoValue || graph_.values[v].constant || region_of_[v] == r) continue;
      if (slot_of_[v] < 0) add_output(region_of_[v], v);
      result_.regions[r].inputs.push_back(v);
      result_.program.regions[r].inputs.push_back({slot_of_[v], deciding.contains(v)});
    }
  }

  const Graph& graph_;
  std::vector<int> region_of_;
  std::vector<bool> from_shapes_;
  std::vector<int> slot_of_;
  Partition result_;
};

}  // namespace

Partition partition(const Graph& graph) { return Partitioner(graph).run(); }

}  // namespace kiln
