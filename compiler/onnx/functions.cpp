#include "compiler/onnx/functions.h"

#include "vm/error.h"

namespace kiln::onnx {

Functions::Functions(std::span<const std::string_view> functions, const Opsets& of_model) {
  using enum FunctionField;
  for (const std::string_view bytes : functions) {
    const Message<FunctionField> message(bytes);
    const auto list = [&](FunctionField field) { return message.all<std::string_view>(field); };
    const std::string name = qualified_op(message.bytes(Domain), message.bytes(Name));
    Function function{.name = name,
                      .size = bytes.size(),
                      .opsets = Opsets(list(OpsetImport), &of_model),
                      .inputs = list(Input),
                      .outputs = list(Output),
                      .nodes = list(Node),
                      .default_attributes = list(DefaultAttribute)};
    if (!by_name_and_overload_.emplace(std::pair(name, message.bytes(Overload)), std::move(function)).second) {
      fail(Status::InvalidModel, "function \"{}\" is defined twice", name);
    }
  }
}

const Function* Functions::find(const Message<NodeField>& node) const {
  if (by_name_and_overload_.empty()) return nullptr;
  const std::string name = qualified_op(node.bytes(NodeField::Domain), node.bytes(NodeField::OpType));
  const auto found = by_name_and_overload_.find({name, node.bytes(NodeField::Overload)});
  return found == by_name_and_overload_.end() ? nullptr : &found->second;
}

}  // namespace kiln::onnx
