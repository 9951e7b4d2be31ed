#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"

namespace kiln {

// Makes a graph from a host's calls. The ops are checked later, as those of a file are.
class GraphBuilder {
 public:
  using Attributes = decltype(Node::attributes);

  // With no opset, the ops have their newest versions.
  explicit GraphBuilder(std::optional<int> opset);

  // Each named size of the input is dynamic.
  ValueId add_input(Port port);
  // Bounds the sizes of this name, in the inputs before and after. Without `most` they have no upper bound.
  void declare_dimension(const std::string& name, int64_t least, std::optional<int64_t> most,
                         std::optional<int64_t> typical);
  ValueId add_constant(Array array);
  std::vector<ValueId> add_node(const std::string& op, std::vector<ValueId> inputs, Attributes attributes,
                                size_t output_count);
  void add_output(const std::string& name, ValueId value);

  Graph graph() const;

 private:
  ValueId add_value(Value value);

  int opset_;
  Graph graph_;
  std::map<std::string, Port::Dim> dimensions_;
};

}  // namespace kiln
