#include "compiler/ops/custom/library.h"

#include "compiler/ops/custom/instantiate.h"
#include "compiler/ops/op.h"
#include "compiler/ops/registry.h"

namespace kiln::custom {
namespace {

// The legalizer owns the definition, which the names of the attributes point into.
ops::OpDef as_op(const std::shared_ptr<const Definition>& definition) {
  ops::OpDef op{.legalize = [definition](const ops::Call& call) { return instantiate(*definition, call); },
                .inputs = std::vector(definition->inputs().size(), ops::untied(ops::kAny)),
                .max_outputs = static_cast<int>(definition->outputs().size())};
  for (const Term& term : definition->terms()) {
    if (term.kind == Term::Kind::Attribute) op.attributes.push_back(term.name);
  }
  return op;
}

}  // namespace

void Library::add(const std::string& name, const Definition& definition) {
  if (name.empty()) fail(Status::InvalidArgument, "an op needs a name");
  if (is_built_in(name)) fail(Status::InvalidArgument, "\"{}\" is an op of kiln's own: choose another name", name);
  if (definition.inputs().empty() || definition.outputs().empty()) {
    fail(Status::InvalidArgument, "op \"{}\" needs at least one input and one output", name);
  }
  auto op = std::make_shared<const ops::OpDef>(as_op(std::make_shared<const Definition>(definition)));
  const std::scoped_lock lock(mutex_);
  ops_[name] = std::move(op);
}

void Library::resolve(Graph& graph) const {
  const std::scoped_lock lock(mutex_);
  if (!ops_.empty()) resolve(graph.nodes);
}

void Library::resolve(std::vector<Node>& nodes) const {
  for (Node& node : nodes) {
    if (const auto found = ops_.find(node.op); found != ops_.end()) node.host_op = found->second;
    for (auto& [name, attribute] : node.attributes) {
      auto* subgraph = std::get_if<std::shared_ptr<const Subgraph>>(&attribute);
      if (!subgraph) continue;
      Subgraph resolved = **subgraph;
      resolve(resolved.nodes);
      *subgraph = std::make_shared<const Subgraph>(std::move(resolved));
    }
  }
}

}  // namespace kiln::custom
