#include "vm/verifier.h"

#include <algorithm>
#include <concepts>
#include <utility>

#include "vm/error.h"

namespace kiln {
namespace {

// A count may itself be damaged, and so negative.
void ensure_below(int64_t index, std::integral auto count, const char* invariant) {
  ensure(index >= 0 && std::cmp_less(index, count), invariant);
}

void verify_type(DType dtype, int64_t rank) {
  ensure(dtype_from_number(static_cast<int>(dtype)).has_value(), "a dtype exists");
  ensure_below(rank, kMaxRank + 1, "a tensor has a rank that the ABI can carry");
}

// What one piece of code may refer to.
struct Scope {
  size_t registers = 0;
  std::span<const Plan::Parameter> inputs;
  std::span<const Program::Region::Input> roles;  // of those inputs
  size_t sites = 0;
  size_t regions = 0;
  int first_slot = 0;  // control flow leaves the model's inputs and outputs alone
  int slots = 0;
  size_t stacks = 0;
};

void verify_code(const Code& code, const Scope& scope) {
  for (const auto [opcode, a, b, c] : code) {
    ensure_below(static_cast<int>(opcode), std::size(kOpcodes), "an opcode exists");
    const OpcodeInfo& info = kOpcodes[static_cast<int>(opcode)];
    for (const auto& [kind, operand] : {std::pair(info.a, a), std::pair(info.b, b), std::pair(info.c, c)}) {
      switch (kind) {
        case OperandKind::None: break;
        case OperandKind::Read:
        case OperandKind::Write: ensure_below(operand, scope.registers, "a register exists"); break;
        case OperandKind::Input: ensure_below(operand, scope.inputs.size(), "an input exists"); break;
        case OperandKind::Axis: ensure_below(operand, scope.inputs[b].rank, "an axis exists"); break;
        case OperandKind::Sizes:
          ensure_below(operand, scope.roles.size(), "an input exists");
          ensure(scope.roles[operand].decides_shape, "an input whose elements are read is on the host");
          break;
        case OperandKind::Index: ensure(operand >= 0, "an index is not negative"); break;
        case OperandKind::Slot:
          ensure_below(int64_t{operand} - scope.first_slot, scope.slots - scope.first_slot, "a slot exists");
          break;
        case OperandKind::Stack: ensure_below(operand, scope.stacks, "a stack exists"); break;
        case OperandKind::Label: ensure_below(operand, code.size() + 1, "a jump stays in its code"); break;
        case OperandKind::Site: ensure_below(operand, scope.sites, "a launch site exists"); break;
        case OperandKind::Region: ensure_below(operand, scope.regions, "a region exists"); break;
      }
    }
  }
}

void verify_registers(const Plan& plan, const std::vector<Register>& registers) {
  for (const Register r : registers) ensure_below(r, plan.registers.size(), "a register exists");
}

void verify_site(const Plan& plan, const Plan::Site& site) {
  ensure_below(site.kernel, plan.kernel_count, "a kernel exists");
  ensure(site.lengths.size() == site.buffers.size(), "each buffer has a length");
  verify_registers(plan, site.lengths);
  verify_registers(plan, site.sizes);
  verify_registers(plan, {site.tasks, site.points});
  const size_t counts[] = {plan.parameters.size(), plan.results.size(), plan.constants.size(), plan.registers.size()};
  for (const auto [space, index] : site.buffers) {
    ensure_below(static_cast<int>(space), std::size(counts), "an address space exists");
    ensure_below(index, counts[static_cast<int>(space)], "a buffer exists");
  }
}

void verify_constant(const Plan& plan, size_t index, const Program& program) {
  const Plan::Constant& constant = plan.constants[index];
  if (constant.weight >= 0) {
    ensure_below(constant.weight, program.weights.size(), "a weight exists");
    ensure(constant.bytes == program.weights[constant.weight].bytes(), "a weight has the size that its plan expects");
  }
  for (const Plan::Site& site : constant.fillers) {
    verify_site(plan, site);
    for (const Plan::Argument& argument : site.buffers) {
      ensure(argument.space == Plan::Argument::Space::Constant && argument.index <= index,
             "a constant is made from earlier constants");
    }
  }
}

}  // namespace

void verify(const Program& program) {
  const int ports = program.output_slot(program.outputs.size());
  ensure(ports <= program.slot_count, "inputs and outputs have slots");
  for (const std::vector<Port>* side : {&program.inputs, &program.outputs}) {
    for (const Port& port : *side)
      verify_type(port.dtype.value_or(DType::Bool), port.shape ? std::ssize(*port.shape) : 0);
  }
  verify_code(program.code, {.regions = program.regions.size(),
                             .first_slot = ports,
                             .slots = program.slot_count,
                             .stacks = program.stacks.size()});
  for (const Program::Stack& stack : program.stacks) {
    ensure(stack.slot >= ports && stack.slot < program.slot_count, "a stack has a slot of its own");
    const Array& empty = stack.when_empty;
    verify_type(empty.dtype, empty.rank);
    ensure(empty.rank > 0 && empty.dims[0] == 0 && within_limits(empty.dtype, empty.shape()),
           "an empty stack has no rows");
  }
  for (const Program::Region& region : program.regions) {
    for (const auto& input : region.inputs) ensure_below(input.slot, program.slot_count, "a slot exists");
    for (const auto& key : region.keys) ensure(key.slot >= ports && key.slot < program.slot_count, "a key has a slot");
    for (const int slot : region.outputs) {
      ensure(slot >= program.output_slot(0) && slot < program.slot_count, "a region writes no input of the model");
    }
  }
}

void verify(const Plan& plan, const Program& program, int region) {
  ensure(plan.parameters.size() == program.regions[region].inputs.size() &&
             plan.results.size() == program.regions[region].outputs.size(),
         "a plan has its region's inputs and outputs");
  for (const Plan::Parameter& parameter : plan.parameters) verify_type(parameter.dtype, parameter.rank);
  verify_code(plan.prologue,
              {.registers = plan.registers.size(), .inputs = plan.parameters, .roles = program.regions[region].inputs});
  // Nothing could cancel a loop there.
  for (int at = 0; at < plan.prologue.size(); ++at) {
    const Instruction& instruction = plan.prologue[at];
    const bool jumps = kOpcodes[static_cast<int>(instruction.opcode)].a == OperandKind::Label;
    ensure(!jumps || instruction.a > at, "a prologue has no loop");
  }
  verify_code(plan.body, {.registers = plan.registers.size(), .sites = plan.sites.size()});
  verify_registers(plan, {plan.arena_bytes, plan.scratch_bytes});
  for (const Plan::Result& result : plan.results) {
    verify_type(result.dtype, std::ssize(result.shape));
    verify_registers(plan, result.shape);
  }
  for (const Plan::Site& site : plan.sites) verify_site(plan, site);
  for (size_t i = 0; i < plan.constants.size(); ++i) verify_constant(plan, i, program);
}

}  // namespace kiln
