#include "compiler/onnx/scope.h"

#include "compiler/onnx/context.h"

namespace kiln::onnx {

Scope Scope::inner() const {
  Scope scope(frame_, values_);
  scope.outer_ = this;
  return scope;
}

ValueId Scope::define(std::string_view name) {
  const auto id = static_cast<ValueId>(values_.size());
  bind(name, id);
  values_.push_back({.name = frame_.prefix + text_of(name)});
  return id;
}

void Scope::bind(std::string_view name, ValueId value) {
  if (name.empty()) fail(Status::InvalidModel, "an input or initializer has no name");
  if (!ids_.emplace(name, value).second) fail(Status::InvalidModel, "value \"{}\" is defined twice", text_of(name));
}

ValueId Scope::find(std::string_view role, std::string_view name) const {
  if (const auto found = ids_.find(name); found != ids_.end()) return found->second;
  if (!outer_) fail(Status::InvalidModel, "{} \"{}\" is not defined anywhere", role, text_of(name));
  return outer_->find(role, name);
}

Arguments Scope::arguments_of(const Message<NodeField>& node) const {
  Arguments arguments;
  for (const std::string_view bytes : node.all<std::string_view>(NodeField::Attribute)) {
    const Message<AttributeField> attribute(bytes);
    const std::string_view name = attribute.bytes(AttributeField::Name);
    Argument argument{bytes, this};
    if (const std::string_view reference = attribute.bytes(AttributeField::Reference); !reference.empty()) {
      if (!frame_.function) fail(Status::InvalidModel, "attribute \"{}\" is a reference outside any function", name);
      const auto given = frame_.arguments.find(reference);
      if (given == frame_.arguments.end()) continue;
      argument = given->second;
    }
    if (!arguments.emplace(name, argument).second) fail(Status::InvalidModel, "attribute \"{}\" is given twice", name);
  }
  return arguments;
}

}  // namespace kiln::onnx
