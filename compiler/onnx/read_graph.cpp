#include "compiler/onnx/read_graph.h"

#include <unordered_map>

#include "compiler/onnx/attribute.h"
#include "compiler/onnx/context.h"
#include "compiler/onnx/message.h"
#include "compiler/onnx/port.h"
#include "compiler/onnx/schema.h"
#include "compiler/onnx/sort_nodes.h"

namespace kiln::onnx {
namespace {

using Bytes = std::string_view;
using NodeMessage = Message<NodeField>;

// Names are optional on nodes but not on values, so an unnamed node goes by its first output.
std::string_view label_of(const NodeMessage& node) {
  const std::string_view name = node.bytes(NodeField::Name);
  if (!name.empty()) return name;
  const auto outputs = node.all<std::string_view>(NodeField::Output);
  return outputs.empty() ? node.bytes(NodeField::OpType) : outputs.front();
}

// Reading and partitioning recurse once for each level.
constexpr int kMostNesting = 24;

// Reads one scope: the model's graph, or a subgraph within `outer`. All scopes add their values to one graph.
class GraphReader {
 public:
  GraphReader(const Opsets& opsets, const Storage& storage, Graph& graph, GraphReader* outer = nullptr)
      : opsets_(opsets), storage_(storage), graph_(graph), outer_(outer), depth_(outer ? outer->depth_ + 1 : 0) {}

  Subgraph read(const Message<GraphField>& graph) && {
    if (depth_ > kMostNesting) fail(Status::Unsupported, "subgraphs are nested more than {} deep", kMostNesting);
    for (const Bytes bytes : graph.all<Bytes>(GraphField::Initializer)) add_constant(read_tensor(bytes, storage_));
    for (const Bytes bytes : graph.all<Bytes>(GraphField::SparseInitializer)) {
      add_constant(read_sparse_tensor(bytes, storage_));
    }
    for (const Bytes bytes : graph.all<Bytes>(GraphField::Input)) add_input(bytes);

    // A node may come before the ones that it reads, so every output is defined before any input is looked up.
    const std::vector<Bytes> nodes = graph.all<Bytes>(GraphField::Node);
    for (const Bytes bytes : nodes) define_outputs(NodeMessage(bytes));
    for (const Bytes bytes : nodes) {
      const NodeMessage node(bytes);
      reading("node", label_of(node), [&] { add_node(node); });
    }

    for (const Bytes bytes : graph.all<Bytes>(GraphField::Output)) {
      scope_.outputs.push_back({read_output_port(bytes), find("output", read_port_name(bytes))});
    }
    sort_nodes(scope_.nodes, graph_.values);
    return std::move(scope_);
  }

 private:
  ValueId define(std::string_view name) {
    if (name.empty()) fail(Status::InvalidModel, "an input or initializer has no name");
    const auto id = static_cast<ValueId>(graph_.values.size());
    if (!ids_.emplace(name, id).second) fail(Status::InvalidModel, "value \"{}\" is defined twice", name);
    graph_.values.push_back({.name = std::string(name)});
    return id;
  }

  ValueId find(std::string_view role, std::string_view name) {
    if (const auto found = ids_.find(name); found != ids_.end()) return found->second;
    if (!outer_) fail(Status::InvalidModel, "{} \"{}\" is not defined anywhere", role, name);
    const ValueId captured = outer_->find(role, name);
    scope_.captures.push_back(captured);
    return ids_[name] = captured;
  }

  std::vector<ValueId> find_operands(const NodeMessage& node, NodeField field) {
    std::vector<ValueId> ids;
    for (const std::string_view name : node.all<std::string_view>(field)) {
      ids.push_back(name.empty() ? kNoValue : find("value", name));
    }
    return ids;
  }

  void add_constant(NamedArray constant) {
    const ValueId id = define(constant.name);
    graph_.values[id].constant = std::move(constant.array);
  }

  // Up to IR version 3, every initializer had to be listed as an input too.
  void add_input(Bytes bytes) {
    const std::string_view name = read_port_name(bytes);
    const auto found = ids_.find(name);
    if (found != ids_.end() && graph_.values[found->second].constant) return;
    if (outer_) return scope_.inputs.push_back(define(name));
    graph_.inputs.push_back({read_input_port(bytes), define(name)});
  }

  void define_outputs(const NodeMessage& node) {
    for (const std::string_view name : node.all<std::string_view>(NodeField::Output)) {
      if (!name.empty()) define(name);
    }
  }

  void add_node(const NodeMessage& message) {
    const std::string_view domain = message.bytes(NodeField::Domain);
    const std::string_view op = message.bytes(NodeField::OpType);
    if (op.empty()) fail(Status::InvalidModel, "it has no op type");
    const auto read_subgraph = [&](Bytes bytes) {
      return GraphReader(opsets_, storage_, graph_, this).read(Message<GraphField>(bytes));
    };
    Node node{
        .name = std::string(label_of(message)),
        .op = qualified_op(domain, op),
        .opset = opsets_.version_of(domain),
        .inputs = find_operands(message, NodeField::Input),
        .outputs = find_operands(message, NodeField::Output),
        .attributes = read_attributes(message.all<Bytes>(NodeField::Attribute), storage_, read_subgraph),
    };
    if (node.op != "Constant") return scope_.nodes.push_back(std::move(node));

    if (!node.inputs.empty() || node.outputs.size() != 1 || node.outputs[0] == kNoValue) {
      fail(Status::InvalidModel, "a Constant should have no input and one output");
    }
    graph_.values[node.outputs[0]].constant = constant_from(node.attributes);
  }

  const Opsets& opsets_;
  const Storage& storage_;
  Graph& graph_;
  GraphReader* outer_;
  int depth_;
  Subgraph scope_;
  std::unordered_map<std::string_view, ValueId> ids_;
};

}  // namespace

Graph read_graph(std::string_view bytes, const Opsets& opsets, const Storage& storage) {
  Graph graph;
  Subgraph top = GraphReader(opsets, storage, graph).read(Message<GraphField>(bytes));
  graph.nodes = std::move(top.nodes);
  graph.outputs = std::move(top.outputs);
  return graph;
}

}  // namespace kiln::onnx
