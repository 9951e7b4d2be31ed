#include "compiler/aot/outline.h"

#include <algorithm>

#include "compiler/expr/traverse.h"
#include "compiler/plan/compiler.h"
#include "compiler/plan/prologue.h"
#include "vm/error.h"

namespace kiln::aot {
namespace {

std::optional<Exprs> known_elements(const Tensor& tensor) {
  constexpr int64_t kMostElements = 64;
  const Expr count = product(tensor.shape());
  if (!tensor.stage().is_known || is_float(tensor.dtype()) || !count.is_const() || count->integer > kMostElements)
    return std::nullopt;
  Exprs elements = tensor.stages().elements(tensor);
  for (Expr& element : elements) element = to_index(cast(DType::Int64, element));
  return elements;
}

// A region that is refused has no Boundary to match.
void match_inputs(const Program::Region& region, const Signature& signature, const Symbols& symbols,
                  Prologue& prologue) {
  std::vector<Shape> shapes;
  std::vector<Exprs> elements;
  for (int i = 0; i < region.inputs.size(); ++i) {
    const std::span<const int64_t> sizes = signature.inputs[i]->shape();
    const bool decides_shape = region.inputs[i].decides_shape;
    shapes.push_back(decides_shape ? Shape(sizes.begin(), sizes.end()) : symbols.of(i));
    elements.push_back(decides_shape ? symbols.of(i) : Exprs());
  }
  prologue.match(shapes, elements);
}

}  // namespace

Outline outline(const Graph& graph, const Partition& partition, const Signature& signature, Symbols::Hints hints) {
  const Program::Region& region = partition.program.regions[signature.region];
  const Symbols symbols(partition.program, signature, hints);
  Stages stages;
  std::vector<std::optional<Exprs>> elements;
  try {
    const Boundary boundary = legalize_region(graph, partition, signature, symbols, stages);
    for (const Tensor& output : boundary.outputs) elements.push_back(known_elements(output));
  } catch (const Error& error) {
    if (error.status() == Status::Internal) throw;
  }

  Outline result{{.parameters = parameters_of(region, signature)}};
  Prologue prologue(result.plan);
  match_inputs(region, signature, symbols, prologue);
  for (const Expr& guard : stages.guards()) prologue.require(guard);
  result.elements.resize(region.outputs.size());
  for (size_t i = 0; i < elements.size(); ++i) {
    if (!elements[i]) continue;
    std::vector<Register>& registers = result.elements[i].emplace();
    for (const Expr& element : *elements[i]) registers.push_back(prologue(element));
  }
  return result;
}

}  // namespace kiln::aot
