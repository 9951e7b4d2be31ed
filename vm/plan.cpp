#include "vm/plan.h"

#include <fmt/format.h>

#include "vm/error.h"
#include "vm/interpreter.h"
#include "vm/signature.h"

namespace kiln {
namespace {

bool fits(const Plan::Parameter& parameter, const Array& input) {
  if (parameter.dtype != input.dtype || parameter.rank != input.rank) return false;
  return !parameter.contents ||
         *parameter.contents == std::string_view(reinterpret_cast<char*>(input.data), input.bytes());
}

std::string site_text(const Plan::Site& site) {
  constexpr const char* kSpaces[] = {"input", "output", "constant", "arena+r"};
  std::vector<std::string> arguments;
  for (const auto [space, index] : site.buffers)
    arguments.push_back(fmt::format("{}{}", kSpaces[static_cast<int>(space)], index));
  for (const Register size : site.sizes) arguments.push_back(fmt::format("r{}", size));
  return fmt::format("kernel{}({}) x r{}  ; {:?}", site.kernel, fmt::join(arguments, ", "), site.tasks, site.name);
}

std::string code_text(const Code& code, const Plan& plan) {
  std::string text;
  for (size_t at = 0; at < code.size(); ++at) {
    const auto [opcode, a, b, c] = code[at];
    const OpcodeInfo& info = kOpcodes[static_cast<int>(opcode)];
    text += fmt::format("{:5}  {}", at, info.name);
    for (const auto& [kind, operand] : {std::pair(info.a, a), std::pair(info.b, b), std::pair(info.c, c)}) {
      if (kind == OperandKind::None) continue;
      const bool is_register = kind == OperandKind::Read || kind == OperandKind::Write;
      text += kind == OperandKind::Site ? " " + site_text(plan.sites[operand])
                                        : fmt::format(" {}{}", is_register ? "r" : "", operand);
    }
    text += '\n';
  }
  return text;
}

}  // namespace

bool enter(const Plan& plan, std::span<const Array* const> inputs, int64_t* registers) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!fits(plan.parameters[i], *inputs[i])) return false;
  }
  struct {
    std::span<const Array* const> inputs;
    int64_t dim(int input, int axis) const { return inputs[input]->dims[axis]; }
    int64_t element(int input, int index) const { return element_of(*inputs[input], index); }
  } machine{inputs};
  size_t position = 0;
  return interpret(plan.prologue, registers, machine, position) == Exit::Finished;
}

bool serves(const Plan& plan, std::span<const Array* const> inputs) {
  std::vector<int64_t> registers = plan.registers;
  return enter(plan, inputs, registers.data());
}

std::vector<int64_t> registers_for(const Plan& plan, std::span<const Array* const> inputs) {
  std::vector<int64_t> registers = plan.registers;
  ensure(enter(plan, inputs, registers.data()), "a plan serves the inputs that it was made for");
  return registers;
}

void describe_result(const Plan::Result& result, const int64_t* registers, Array& array) {
  array.dtype = result.dtype;
  array.rank = static_cast<int>(result.shape.size());
  for (int d = 0; d < array.rank; ++d) array.dims[d] = registers[result.shape[d]];
}

std::string to_string(const Plan& plan) {
  std::string text = "registers:";
  for (size_t r = 0; r < plan.registers.size(); ++r) text += fmt::format(" r{}={}", r, plan.registers[r]);
  text += fmt::format("\narena: r{} bytes, and r{} for each worker\n", plan.arena_bytes, plan.scratch_bytes);
  for (size_t i = 0; i < plan.constants.size(); ++i) {
    const Plan::Constant& constant = plan.constants[i];
    text += fmt::format("constant{}: {} bytes", i, constant.bytes);
    if (constant.weight >= 0) text += fmt::format(", weight {}", constant.weight);
    for (const Plan::Site& site : constant.fillers) text += ", " + site_text(site);
    text += '\n';
  }
  return text + "prologue:\n" + code_text(plan.prologue, plan) + "body:\n" + code_text(plan.body, plan);
}

}  // namespace kiln
