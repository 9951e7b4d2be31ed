#include "compiler/onnx/sort_nodes.h"

#include <algorithm>
#include <span>

#include "vm/error.h"

namespace kiln::onnx {
namespace {

constexpr int kNoNode = -1;

enum class Mark : uint8_t { Unseen, OnPath, Placed };

// A node on the search path. It waits for the producer of the last of the inputs that it has visited.
struct Visit {
  int node;
  size_t inputs_visited = 0;
};

std::vector<int> find_producers(const Graph& graph) {
  std::vector<int> producers(graph.values.size(), kNoNode);
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    for (const ValueId output : graph.nodes[node].outputs) {
      if (output != kNoValue) producers[output] = node;
    }
  }
  return producers;
}

[[noreturn]] void refuse_cycle(const Graph& graph, std::span<const Visit> cycle) {
  constexpr size_t kMaxNamed = 8;
  std::string names;
  for (const Visit& visit : cycle.first(std::min(cycle.size(), kMaxNamed))) {
    const ValueId awaited = graph.nodes[visit.node].inputs[visit.inputs_visited - 1];
    names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", graph.values[awaited].name);
  }
  fail(Status::InvalidModel, "the graph has a cycle through {}{}", names, cycle.size() > kMaxNamed ? " and more" : "");
}

}  // namespace

// Depth first, on a stack of its own: a chain of nodes can be far deeper than the host's stack.
void sort_nodes(Graph& graph) {
  const std::vector<int> producers = find_producers(graph);
  std::vector<Mark> marks(graph.nodes.size(), Mark::Unseen);
  std::vector<Visit> path;
  std::vector<Node> sorted;
  sorted.reserve(graph.nodes.size());

  const auto enter = [&](int node) {
    if (node == kNoNode || marks[node] == Mark::Placed) return;
    if (marks[node] == Mark::OnPath) refuse_cycle(graph, {std::ranges::find(path, node, &Visit::node), path.end()});
    marks[node] = Mark::OnPath;
    path.push_back({node});
  };

  for (int root = 0; root < std::ssize(graph.nodes); ++root) {
    enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      Node& node = graph.nodes[visit.node];
      if (visit.inputs_visited < node.inputs.size()) {
        const ValueId input = node.inputs[visit.inputs_visited++];
        if (input != kNoValue) enter(producers[input]);
      } else {
        marks[visit.node] = Mark::Placed;
        sorted.push_back(std::move(node));
        path.pop_back();
      }
    }
  }
  graph.nodes = std::move(sorted);
}

}  // namespace kiln::onnx
