// Runs a program's code on sketches, down every path, and shows each region the calls that reach it.
#include "compiler/aot/coverage.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "compiler/aot/outline.h"
#include "compiler/aot/paths.h"
#include "compiler/expr/scalar.h"

namespace kiln::aot {
namespace {

// Beyond one for each instruction.
constexpr size_t kMostSteps = 1 << 14;

Sketch sketch_of(const Array& array) { return {array.dtype, Exprs(array.shape().begin(), array.shape().end())}; }

Exprs elements_of(const Array& array) {
  Exprs elements;
  for (size_t at = 0; at < array.bytes(); at += size_of(array.dtype)) {
    const Scalar value = read_scalar(array.dtype, array.data + at);
    elements.push_back(is_float(array.dtype) ? to_expr(array.dtype, value) : Expr(value.integer));
  }
  return elements;
}

bool decides_a_shape(const Program& program, int slot) {
  return std::ranges::any_of(program.regions, [&](const Program::Region& region) {
    return std::ranges::any_of(region.inputs,
                               [&](const auto& input) { return input.slot == slot && input.decides_shape; });
  });
}

// Where they decide no shape, elements such as 0 and 1 are like any others.
void free_elements(int index, const Sketch& input, Signature& signature) {
  if (!input.elements || !holds_sizes({.dtype = input.dtype})) return;
  std::erase_if(signature.free, [&](const FreeSize& size) { return size.input == index; });
  for (int n = 0; const Expr& element : *input.elements)
    signature.free.push_back({index, n++, element->range.low, element->range.high});
}

class Walk {
 public:
  Walk(const Compiler& compiler, const Backend& backend)
      : compiler_(compiler),
        program_(compiler.program()),
        live_(live_slots(program_)),
        with_contents_(compiler.partition()) {
    for (int region = 0; region < program_.regions.size(); ++region) regions_.emplace_back(compiler, backend, region);
  }

  std::vector<std::vector<Draft>> run(const std::vector<Port>& ports, std::span<const Array> examples) {
    for (pending_.push_back(start(ports, examples)); !pending_.empty();) {
      Path path = std::move(pending_.back());
      pending_.pop_back();
      step(std::move(path));
    }
    check_ranges();
    std::vector<std::vector<Draft>> drafts;
    for (RegionCover& region : regions_) drafts.push_back(std::move(region.drafts()));
    return drafts;
  }

 private:
  struct Declared {
    std::string description;
    Expr variable;
  };

  Path start(const std::vector<Port>& ports, std::span<const Array> examples) {
    Path path{.slots = Slots(program_.slot_count)};
    for (int i = 0; i < ports.size(); ++i) {
      Sketch& input = path.slots[i].emplace(sketch_of(examples[i]));
      for (size_t axis = 0; axis < input.shape.size(); ++axis) {
        const Port::Dim& dim = ports[i].shape.value()[axis];
        if (!dim.is_dynamic) continue;
        input.shape[axis] = declare(dim, dim.name.empty() ? fmt::format("axis {} of input \"{}\"", axis, ports[i].name)
                                                          : fmt::format("size \"{}\"", dim.name));
      }
      const bool has_contents =
          examples[i].data && !examples[i].on_device && examples[i].elements() <= kMostDecidingElements;
      if (has_contents && decides_a_shape(program_, i)) input.elements = elements_of(examples[i]);
    }
    return path;
  }

  // Axes with one name and range are one variable.
  Expr declare(const Port::Dim& dim, const std::string& description) {
    if (dim.least == dim.most) return dim.least;
    for (const auto& [name, variable] : declared_) {
      if (name == description && variable->range.low == dim.least && variable->range.high == dim.most) return variable;
    }
    declared_.push_back({description, symbol({dim.least, dim.most}, dim.typical)});
    return declared_.back().variable;
  }

  void go(Path path, size_t to) {
    const bool ends_trip = to < path.next;
    path.next = to;
    for (int slot = 0; slot < program_.slot_count; ++slot) {
      if (!live_[to][slot]) path.slots[slot].reset();
    }
    if (!ends_trip) path.loops.erase(to);
    if (ends_trip && !needs_another_trip(path)) return;
    if (!seen_.insert(path.identity()).second) return;
    if (seen_.size() > program_.code.size() + kMostSteps) {
      fail(Status::Unsupported, "the model's branches and loops give its tensors too many shapes to compile them all");
    }
    pending_.push_back(std::move(path));
  }

  void step(Path path) {
    if (path.next == program_.code.size()) return (reached_ ? *reached_ : reached_.emplace(path.box)).include(path.box);
    const auto [opcode, a, b, c] = program_.code[path.next];
    const size_t following = path.next + 1;
    switch (opcode) {
      case Opcode::CallRegion: return call_region(std::move(path), a);
      case Opcode::Jump: return go(std::move(path), a);
      case Opcode::JumpUnless: {
        const std::optional<Exprs>& test = path.slots[b].value().elements;
        const std::optional<int64_t> known = test ? path.box.narrow(test->front()).as_int() : std::nullopt;
        if (known.value_or(0) == 0) go(path, a);
        if (known.value_or(1) == 0) return;
        break;
      }
      case Opcode::Swap: std::swap(path.slots[a], path.slots[b]); break;
      case Opcode::BeginStack: path.slots[program_.stacks[a].slot] = sketch_of(program_.stacks[a].when_empty); break;
      case Opcode::Push: return push(std::move(path), program_.stacks[a], b);
      default:
        fail(Status::Unsupported, "a model that needs {} cannot be compiled ahead of time",
             kOpcodes[static_cast<int>(opcode)].name);
    }
    go(std::move(path), following);
  }

  void push(Path path, const Program::Stack& onto, int item_slot) {
    const size_t following = path.next + 1;
    Sketch item = path.slots[item_slot].value();
    if (onto.joins && item.shape.size() == onto.when_empty.rank) {
      Expr is_nothing = boolean(true);
      for (size_t d = 0; d < item.shape.size(); ++d)
        is_nothing = is_nothing & path.box.narrow(eq(item.shape[d], onto.when_empty.dims[d]));
      if (!is_nothing.is(0)) go(path, following);
      if (is_nothing.is(1)) return;
    }
    if (!onto.joins || item.shape.empty()) item.shape.insert(item.shape.begin(), 1);
    if (item.shape.size() > kMaxRank) return;
    Sketch& stack = path.slots[onto.slot].value();
    item.shape.front() = item.shape.front() + stack.shape.front();
    // The first item decides the shape of a row, and a run fails at any other.
    if (path.box.narrow(stack.shape.front())->range.low < 1) stack = {item.dtype, item.shape};
    stack.shape.front() = item.shape.front();
    go(std::move(path), following);
  }

  void call_region(Path path, int index) {
    const Program::Region& region = program_.regions[index];
    for (const Program::Region::Key& key : region.keys) path.slots[key.slot] = sketch_of(key.describe());
    std::vector<Sketch> inputs;
    for (size_t i = 0; i < region.inputs.size(); ++i) {
      Sketch& input = path.slots[region.inputs[i].slot].value();
      if (region.inputs[i].decides_shape)
        assume_elements(input, path.box, compiler_.partition().regions[index].inputs[i]);
      inputs.push_back(input);
    }
    for (RegionCover::Outcome& outcome : regions_[index].cover(inputs, path.box)) {
      if (path.next + 1 < program_.code.size()) find_elements(index, inputs, outcome);
      Path onward = path;
      onward.box = std::move(outcome.box);
      for (size_t i = 0; i < region.outputs.size(); ++i) onward.slots[region.outputs[i]] = outcome.outputs[i];
      go(std::move(onward), path.next + 1);
    }
  }

  // Integers that only a run can know may be anything.
  void assume_elements(Sketch& input, const Box& box, ValueId value) const {
    const std::optional<int64_t> count = box.narrow(product(input.shape)).as_int();
    if (input.elements && count == input.elements->size()) return;
    if (!count || *count > kMostDecidingElements || (*count > 0 && !holds_sizes({.dtype = input.dtype}))) {
      fail(Status::Unsupported,
           "the contents of \"{}\" decide a shape, and are not a fixed number of integers: they must be a constant, or "
           "an input whose contents are given",
           compiler_.graph().values[value].name);
    }
    input.elements.emplace(*count);
    for (Expr& element : *input.elements) element = undeclared_variable(-kMostUndeclared);
  }

  // Sizes pass from one region to the next as the contents of tensors. To follow them, legalization is shown all the
  // inputs whose contents are known as if they decided a shape.
  void find_elements(int index, const std::vector<Sketch>& inputs, RegionCover::Outcome& outcome) {
    Program::Region& region = with_contents_.program.regions[index];
    for (size_t i = 0; i < inputs.size(); ++i) region.inputs[i].decides_shape = inputs[i].elements.has_value();
    const Witness witness(region, inputs, outcome.box);
    Signature signature = witness.signature(index);
    for (int i = 0; i < inputs.size(); ++i) {
      if (!program_.regions[index].inputs[i].decides_shape) free_elements(i, inputs[i], signature);
    }
    const Outline found = outline(compiler_.graph(), with_contents_, signature, Symbols::Hints::Actual);
    const Trace trace(found.plan, inputs);
    if (trace.doubt(outcome.box)) return;
    for (size_t i = 0; i < found.elements.size(); ++i) {
      if (const auto& registers = found.elements[i]) outcome.outputs[i].elements = trace.values_of(*registers);
    }
  }

  // Why the model refuses some call, and if possible one that meets the condition.
  Error reason_where(const Expr& condition) const {
    const Refusal* best = nullptr;
    for (const RegionCover& region : regions_) {
      for (const Refusal& refusal : region.refusals()) {
        if (hint(refusal.box.narrow(condition)) != 0) return refusal.reason;
        if (!best) best = &refusal;
      }
    }
    return best ? best->reason : Error(Status::InvalidArgument, "its tensors would be too large");
  }

  void check_ranges() const {
    if (!reached_) throw reason_where(boolean(true));
    for (const auto& [description, variable] : declared_) {
      const auto [low, high] = reached_->range_of(variable);
      const bool has_no_limit = variable->range.high == kMaxTensorBytes;
      if (low == variable->range.low && (has_no_limit || high == variable->range.high)) continue;
      fail(Status::InvalidArgument, "{} is declared from {} to {}, but the model refuses sizes outside {} to {}: {}",
           description, variable->range.low, variable->range.high, low, high,
           reason_where((variable < low) | (variable > high)).what());
    }
  }

  const Compiler& compiler_;
  const Program& program_;
  std::vector<std::vector<bool>> live_;
  Partition with_contents_;
  std::deque<RegionCover> regions_;
  std::vector<Declared> declared_;
  std::vector<Path> pending_;
  std::unordered_set<Digest> seen_;
  std::optional<Box> reached_;  // around the calls that get to the end
};

}  // namespace

std::vector<std::vector<Draft>> cover(const Compiler& compiler, const Backend& backend, const std::vector<Port>& ports,
                                      std::span<const Array> examples) {
  return Walk(compiler, backend).run(ports, examples);
}

}  // namespace kiln::aot
