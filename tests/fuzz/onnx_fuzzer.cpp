// A model file, through the reader and the partitioner to the stages of each region. It may be refused, but never as
// a bug of kiln's.
#include <algorithm>

#include "compiler/expr/scalar.h"
#include "compiler/expr/traverse.h"
#include "compiler/onnx/reader.h"
#include "compiler/ops/registry.h"
#include "compiler/plan/legalize.h"
#include "tests/fuzz/fuzzer.h"
#include "vm/size_history.h"
#include "vm/verifier.h"

namespace kiln::fuzz {
namespace {

Array describe_input(const Port& port, int64_t free_size) {
  std::vector<int64_t> shape;
  for (const Port::Dim& dim : port.shape.value_or(std::vector<Port::Dim>(2)))
    shape.push_back(dim.size >= 0 ? dim.size : free_size);
  return Array::describe(port.dtype.value_or(DType::Float32), shape);
}

// Nothing runs, so the contents that decide a shape are made up.
Array filled(const Array& type, int64_t value) {
  if (type.elements() > kMostDecidingElements) fail(Status::InvalidArgument, "too many elements decide a shape");
  const Array array = Array::allocate(type.dtype, type.shape());
  std::fill_n(array.data, array.bytes(), std::byte{0});
  const auto low_byte = static_cast<std::byte>(array.dtype == DType::Bool ? 1 : value);
  for (size_t at = 0; at < array.bytes(); at += size_of(array.dtype)) array.data[at] = low_byte;
  return array;
}

void legalize_with(const Graph& graph, const Partition& parts, int region, int64_t free_size, SizeHistory& history,
                   std::vector<Array>& slots) {
  const Program::Region& ports = parts.program.regions[region];
  for (const Program::Region::Key& key : ports.keys) slots[key.slot] = Program::Region::Key::describe();
  std::vector<Array> arrays;
  for (const auto [slot, decides_shape] : ports.inputs)
    arrays.push_back(decides_shape ? filled(slots[slot], free_size - 2) : slots[slot]);
  std::vector<const Array*> inputs;
  for (const Array& array : arrays) inputs.push_back(&array);

  const Signature signature{region, inputs, history.observe(inputs, false)};
  Stages stages;
  const Boundary boundary =
      legalize_region(graph, parts, signature, Symbols(parts.program, signature, Symbols::Hints::Actual), stages);
  for (size_t i = 0; i < ports.outputs.size(); ++i) {
    std::vector<int64_t> shape;
    for (const Expr& size : boundary.outputs[i].shape()) shape.push_back(hint(size));
    slots[ports.outputs[i]] = Array::describe(boundary.outputs[i].dtype(), shape);
  }
}

// Goes through both sides of each branch and one trip of each loop. The second time, the sizes that changed are
// symbols.
void legalize_all(const Graph& graph, const Partition& parts) {
  const Program& program = parts.program;
  std::vector<SizeHistory> histories;
  for (int region = 0; region < program.regions.size(); ++region) histories.emplace_back(program, region);
  for (const int64_t free_size : {3, 4}) {
    std::vector<Array> slots(program.slot_count);
    for (size_t i = 0; i < program.inputs.size(); ++i) slots[i] = describe_input(program.inputs[i], free_size);
    for (const auto [opcode, a, b, c] : program.code) {
      if (opcode == Opcode::CallRegion) legalize_with(graph, parts, a, free_size, histories[a], slots);
      if (opcode == Opcode::Swap) std::swap(slots[a], slots[b]);
      if (opcode == Opcode::Push) slots[program.stacks[a].slot] = slots[b];
    }
  }
}

}  // namespace
}  // namespace kiln::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace kiln;
  try {
    Graph graph = read_onnx(std::as_bytes(std::span(data, size)));
    check_ops(graph);
    const Partition parts = partition(graph);
    verify(parts.program);
    fuzz::legalize_all(graph, parts);
  } catch (const Error& error) {
    fuzz::require(error.status() != Status::Internal, error.what());
  }
  return 0;
}
