#include "compiler/aot/sketch.h"

#include <algorithm>

#include "compiler/expr/scalar.h"
#include "vm/error.h"

namespace kiln::aot {
namespace {

void fill(Array& array, const Exprs& elements, const Box& box) {
  array = Array::allocate(array.dtype, array.shape());
  for (size_t i = 0; i < elements.size(); ++i) {
    const Scalar value = is_float(array.dtype) ? to_scalar(elements[i]) : Scalar{hint(box.narrow(elements[i]))};
    write_scalar(array.dtype, value, array.data + i * size_of(array.dtype));
  }
}

std::optional<FreeSize> free_size(int input, int index, const Expr& number, int64_t value, int64_t limit) {
  if (number.is_const() || std::abs(value) < 2 || std::abs(value) > limit) return std::nullopt;
  const auto [low, high] = number->range;
  if (value < 0) return FreeSize{input, index, std::max(low, -limit), std::min<int64_t>(high, -2), 0, true};
  return FreeSize{input, index, std::max<int64_t>(low, 2), std::min(high, limit), hint(number), true};
}

}  // namespace

Witness::Witness(const Program::Region& region, const std::vector<Sketch>& inputs, const Box& box)
    : arrays_(inputs.size()) {
  for (int i = 0; i < inputs.size(); ++i) {
    const auto& [dtype, shape, elements] = inputs[i];
    const bool decides_shape = region.inputs[i].decides_shape;
    Array& array = arrays_[i] = {.dtype = dtype, .rank = static_cast<int>(shape.size())};
    for (int d = 0; d < array.rank; ++d) array.dims[d] = hint(box.narrow(shape[d]));
    if (decides_shape) fill(array, elements.value(), box);
    pointers_.push_back(&array);

    const std::vector<int64_t> values = numbers_of(array, decides_shape);
    const int64_t limit = decides_shape && dtype == DType::Int32 ? INT32_MAX : kMaxTensorBytes;
    for (int n = 0; n < values.size(); ++n) {
      const Expr& number = decides_shape ? elements.value()[n] : shape[n];
      if (const std::optional<FreeSize> size = free_size(i, n, number, values[n], limit)) free_.push_back(*size);
    }
  }
}

Trace::Trace(const Plan& plan, const std::vector<Sketch>& inputs)
    : registers(plan.registers.begin(), plan.registers.end()) {
  Exprs& r = registers;
  const auto require = [&](const Expr& condition) {
    if (!condition.is(1) && !contains(guards, condition)) guards.push_back(condition);
  };
  for (const auto [opcode, a, b, c] : plan.prologue) {
    switch (opcode) {
      case Opcode::Dim: r[a] = inputs[b].shape[c]; break;
      case Opcode::Element: r[a] = inputs[b].elements.value().at(c); break;
      case Opcode::Move: r[a] = r[b]; break;
      case Opcode::Add: r[a] = r[b] + r[c]; break;
      case Opcode::Mul: r[a] = r[b] * r[c]; break;
      case Opcode::Div: r[a] = r[b] / r[c]; break;
      case Opcode::Mod: r[a] = r[b] % r[c]; break;
      case Opcode::Min: r[a] = min(r[b], r[c]); break;
      case Opcode::Max: r[a] = max(r[b], r[c]); break;
      case Opcode::Less: r[a] = select(r[b] < r[c], 1, 0); break;
      case Opcode::Equal: r[a] = select(eq(r[b], r[c]), 1, 0); break;
      case Opcode::Guard: require(eq(r[a], r[b])); break;
      default: report_bug("a prologue has only arithmetic and guards");
    }
  }
  // A plan compares such contents byte for byte, outside its prologue.
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [dtype, rank, contents] = plan.parameters[i];
    for (size_t at = 0; contents && !is_float(dtype) && at < contents->size(); at += size_of(dtype)) {
      const Scalar expected = read_scalar(dtype, reinterpret_cast<const std::byte*>(contents->data()) + at);
      require(eq(inputs[i].elements.value().at(at / size_of(dtype)), expected.integer));
    }
  }
}

Exprs Trace::values_of(const std::vector<Register>& wanted) const {
  Exprs values;
  for (const Register r : wanted) values.push_back(registers[r]);
  return values;
}

std::optional<Expr> Trace::doubt(const Box& box) const {
  const auto found = std::ranges::find_if(guards, [&](const Expr& guard) { return !box.narrow(guard).is(1); });
  return found == guards.end() ? std::nullopt : std::optional(*found);
}

}  // namespace kiln::aot
