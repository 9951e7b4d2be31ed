#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "compiler/graph/graph.h"
#include "compiler/onnx/functions.h"

namespace kiln::onnx {

class Scope;

// An AttributeProto, and the scope in which the names of any graph in it have their meanings.
struct Argument {
  std::string_view bytes;
  const Scope* scope;
};
using Arguments = std::map<std::string_view, Argument>;

// The model's graph, or one call of a function.
struct Frame {
  const Opsets& opsets;
  const Function* function = nullptr;
  const Frame* caller = nullptr;
  std::string prefix;  // tells the names of this call's nodes and values from those of other calls
  Arguments arguments;
};

// The names of one graph or function body. All scopes add their values to one list.
class Scope {
 public:
  Scope(const Frame& frame, std::vector<Value>& values) : frame_(frame), values_(values) {}
  // For a subgraph.
  Scope inner() const;

  const Frame& frame() const { return frame_; }

  ValueId define(std::string_view name);
  // Gives a name to a value that exists, or to kNoValue.
  void bind(std::string_view name, ValueId value);
  bool has_own(std::string_view name) const { return ids_.contains(name); }
  ValueId find(std::string_view role, std::string_view name) const;

  // A node's attributes, with each reference replaced by what this call was given. One that was not given is left out.
  Arguments arguments_of(const Message<NodeField>& node) const;

 private:
  const Frame& frame_;
  std::vector<Value>& values_;
  const Scope* outer_ = nullptr;
  std::unordered_map<std::string_view, ValueId> ids_;
};

}  // namespace kiln::onnx
