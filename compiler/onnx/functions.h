#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/onnx/message.h"
#include "compiler/onnx/opsets.h"
#include "compiler/onnx/schema.h"

namespace kiln::onnx {

// An op that the model itself defines, as the parts of its FunctionProto.
struct Function {
  std::string name;
  size_t size;  // of the whole message
  Opsets opsets;
  std::vector<std::string_view> inputs, outputs, nodes, default_attributes;
};

class Functions {
 public:
  // From FunctionProtos, whose bytes must outlive this.
  Functions(std::span<const std::string_view> functions, const Opsets& of_model);

  // The one that a node calls, or null.
  const Function* find(const Message<NodeField>& node) const;
  size_t count() const { return by_name_and_overload_.size(); }

 private:
  std::map<std::pair<std::string, std::string_view>, Function> by_name_and_overload_;
};

}  // namespace kiln::onnx
