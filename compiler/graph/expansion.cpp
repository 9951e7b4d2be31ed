#include "compiler/graph/expansion.h"

#include <algorithm>
#include <cstring>

#include "vm/error.h"

namespace kiln {
namespace {

using Attributes = decltype(Node::attributes);
using Integers = std::vector<int64_t>;

// Reads a node, and makes others that stand for it. They bear its name, which is what their errors show.
class Expander {
 public:
  Expander(const Node& node, Graph& graph, std::initializer_list<std::string_view> attributes)
      : node_(node), graph_(graph) {
    for (const auto& [name, value] : node.attributes) {
      if (std::ranges::count(attributes, name) == 0)
        refuse(fmt::format("has the unsupported attribute \"{}\"", name), Status::Unsupported);
    }
  }

  [[noreturn]] void refuse(const std::string& fault, Status status = Status::InvalidModel) const {
    fail(status, "node \"{}\" ({}) {}", node_.name, node_.op, fault);
  }

  void expect(size_t count, size_t expected, const char* what) const {
    if (count != expected) refuse(fmt::format("has {} {}, and should have {}", count, what, expected));
  }

  ValueId input(size_t i) const {
    if (maybe_input(i) == kNoValue) refuse(fmt::format("lacks input {}", i));
    return node_.inputs[i];
  }
  ValueId maybe_input(size_t i) const { return i < node_.inputs.size() ? node_.inputs[i] : kNoValue; }
  ValueId maybe_output(size_t i) const { return i < node_.outputs.size() ? node_.outputs[i] : kNoValue; }

  template <class T>
  const T& attribute(std::string_view name) const {
    const auto found = node_.attributes.find(name);
    if (found == node_.attributes.end()) refuse(fmt::format("lacks the attribute \"{}\"", name));
    if (const T* value = std::get_if<T>(&found->second)) return *value;
    refuse(fmt::format("has the wrong type of attribute \"{}\"", name));
  }
  const Subgraph& subgraph(std::string_view name) const { return *attribute<std::shared_ptr<const Subgraph>>(name); }

  // One for each of `count` inputs or outputs, and 0 by default.
  Integers integers(const char* name, size_t count) const {
    if (!node_.attributes.contains(name)) return Integers(count);
    expect(attribute<Integers>(name).size(), count, name);
    return attribute<Integers>(name);
  }

  ValueId value(const char* role) const {
    graph_.values.push_back({fmt::format("{} of {}", role, node_.name)});
    return static_cast<ValueId>(graph_.values.size()) - 1;
  }

  ValueId constant(int64_t number, DType dtype = DType::Int64) const {
    const ValueId id = value("a constant");
    const Array array = Array::allocate(dtype, {});
    std::memcpy(array.data, &number, array.bytes());
    graph_.values[id].constant = array;
    return id;
  }

  ValueId add(std::vector<Node>& nodes, const char* op, std::vector<ValueId> inputs, ValueId output,
              Attributes attributes = {}) const {
    constexpr int kOpset = 17;
    nodes.push_back({node_.name, op, kOpset, std::move(inputs), {output}, std::move(attributes)});
    return output;
  }

 private:
  const Node& node_;
  Graph& graph_;
};

// Makes the loop count its trips in `trip`, and go on while that is below `trips` and the conditions hold. Any of
// those three may be left out.
void count_trips(const Expander& e, WhileLoop& loop, ValueId trip, ValueId trips, ValueId first, ValueId next) {
  const ValueId zero = e.constant(0);
  const ValueId following = e.add(loop.body, "Add", {trip, e.constant(1)}, e.value("the next trip"));
  loop.carried.push_back({zero, trip, following, kNoValue});
  loop.first_test = e.add(loop.before, "kiln.Condition", {first, zero, trips}, e.value("the first test"));
  loop.next_test = e.add(loop.body, "kiln.Condition", {next, following, trips}, e.value("the test"));
}

// Inputs: the most trips, a condition, the states. The body maps the trip, the condition and the states to the
// condition, the states and the items.
WhileLoop expand_plain_loop(const Node& node, Graph& graph) {
  const Expander e(node, graph, {"body"});
  const Subgraph& body = e.subgraph("body");
  const size_t states = std::max<size_t>(node.inputs.size(), 2) - 2;
  e.expect(body.inputs.size(), 2 + states, "inputs of its body");
  e.expect(body.outputs.size(), std::max({body.outputs.size(), 1 + states, 1 + node.outputs.size()}),
           "outputs of its body");

  WhileLoop loop{.body = body.nodes};
  const ValueId trips = e.maybe_input(0);
  const ValueId condition = e.maybe_input(1);
  const ValueId next = body.outputs[0].value;
  // With a count and no condition, ONNX ignores that of the body.
  count_trips(e, loop, body.inputs[0], trips, condition, condition == kNoValue && trips != kNoValue ? kNoValue : next);
  loop.carried.push_back(
      {condition == kNoValue ? e.constant(1, DType::Bool) : condition, body.inputs[1], next, kNoValue});
  for (size_t i = 0; i < states; ++i)
    loop.carried.push_back({e.input(2 + i), body.inputs[2 + i], body.outputs[1 + i].value, e.maybe_output(i)});
  for (size_t i = states; i < node.outputs.size(); ++i) {
    if (node.outputs[i] != kNoValue) loop.stacked.push_back({body.outputs[1 + i], node.outputs[i]});
  }
  return loop;
}

// Inputs: the states, then the sequences. The body maps the states and a slice of each sequence to the states and
// the items.
WhileLoop expand_scan(const Node& node, Graph& graph) {
  if (node.opset < 9) fail(Status::Unsupported, "node \"{}\" (Scan) needs opset 9 or later", node.name);
  const Expander e(node, graph,
                   {"body", "num_scan_inputs", "scan_input_axes", "scan_input_directions", "scan_output_axes",
                    "scan_output_directions"});
  const Subgraph& body = e.subgraph("body");
  const int64_t sequences = e.attribute<int64_t>("num_scan_inputs");
  if (sequences < 1 || sequences > std::ssize(node.inputs))
    e.refuse(fmt::format("has {} inputs, so num_scan_inputs cannot be {}", node.inputs.size(), sequences));
  const size_t states = node.inputs.size() - sequences;
  e.expect(body.inputs.size(), node.inputs.size(), "inputs of its body");
  e.expect(body.outputs.size(), std::max({body.outputs.size(), states, node.outputs.size()}), "outputs of its body");

  WhileLoop loop;
  const Integers axes = e.integers("scan_input_axes", sequences);
  const Integers backwards = e.integers("scan_input_directions", sequences);
  const ValueId trips = e.add(loop.before, "kiln.ScanLength", {node.inputs.end() - sequences, node.inputs.end()},
                              e.value("the length"), {{"axes", axes}});
  const ValueId trip = e.value("the trip");
  // A negative index counts from the end.
  const ValueId from_end = e.add(loop.body, "Sub", {e.constant(-1), trip}, e.value("the trip from the end"));
  for (int64_t i = 0; i < sequences; ++i) {
    e.add(loop.body, "Gather", {e.input(states + i), backwards[i] != 0 ? from_end : trip}, body.inputs[states + i],
          {{"axis", axes[i]}});
  }
  loop.body.insert(loop.body.end(), body.nodes.begin(), body.nodes.end());
  count_trips(e, loop, trip, trips, kNoValue, kNoValue);

  for (size_t i = 0; i < states; ++i)
    loop.carried.push_back({e.input(i), body.inputs[i], body.outputs[i].value, e.maybe_output(i)});
  const Integers output_axes = e.integers("scan_output_axes", body.outputs.size() - states);
  const Integers reversed = e.integers("scan_output_directions", output_axes.size());
  for (size_t i = states; i < node.outputs.size(); ++i) {
    if (node.outputs[i] == kNoValue) continue;
    loop.stacked.push_back({body.outputs[i], e.value("an output")});
    e.add(loop.after, "kiln.ScanResult", {loop.stacked.back().stack}, node.outputs[i],
          {{"axis", output_axes[i - states]}, {"reverse", reversed[i - states]}});
  }
  return loop;
}

std::vector<const Subgraph*> subgraphs_of(const Node& node) {
  std::vector<const Subgraph*> subgraphs;
  for (const auto& [name, value] : node.attributes) {
    if (const auto* subgraph = std::get_if<std::shared_ptr<const Subgraph>>(&value))
      subgraphs.push_back(subgraph->get());
  }
  return subgraphs;
}

}  // namespace

bool is_expanded(const Node& node) {
  return node.op == "If" || node.op == "Loop" || node.op == "Scan" || node.op == "NonZero";
}

std::vector<const Node*> all_nodes(const std::vector<Node>& nodes) {
  std::vector<const Node*> all;
  for (const Node& node : nodes) {
    all.push_back(&node);
    for (const Subgraph* subgraph : subgraphs_of(node))
      std::ranges::copy(all_nodes(subgraph->nodes), std::back_inserter(all));
  }
  return all;
}

std::vector<ValueId> values_read(const Node& node) {
  std::vector<ValueId> values = node.inputs;
  for (const Subgraph* subgraph : subgraphs_of(node))
    values.insert(values.end(), subgraph->captures.begin(), subgraph->captures.end());
  std::erase(values, kNoValue);
  return values;
}

Branches expand_if(const Node& node, Graph& graph) {
  const Expander e(node, graph, {"else_branch", "then_branch"});
  e.expect(node.inputs.size(), 1, "inputs");
  std::vector<Node> test;
  e.add(test, "kiln.Condition", {e.input(0)}, e.value("the test"));
  Branches branches{std::move(test[0]), e.subgraph("then_branch"), e.subgraph("else_branch")};
  for (const Subgraph* branch : {&branches.if_true, &branches.if_false}) {
    e.expect(branch->inputs.size(), 0, "inputs of a branch");
    e.expect(branch->outputs.size(), node.outputs.size(), "outputs of a branch");
  }
  return branches;
}

WhileLoop expand_loop(const Node& node, Graph& graph) {
  return node.op == "Scan" ? expand_scan(node, graph) : expand_plain_loop(node, graph);
}

std::vector<Node> expand_non_zero(const Node& node, Graph& graph) {
  const Expander e(node, graph, {});
  e.expect(node.inputs.size(), 1, "inputs");
  e.expect(node.outputs.size(), 1, "outputs");
  std::vector<Node> nodes;
  const ValueId count = e.add(nodes, "kiln.NonZeroCount", {e.input(0)}, e.value("the count"));
  e.add(nodes, "kiln.NonZeroPositions", {e.input(0), count}, node.outputs[0]);
  return nodes;
}

}  // namespace kiln
