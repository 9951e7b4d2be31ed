#include "compiler/plan/prologue.h"

#include "compiler/expr/traverse.h"

namespace kiln {
namespace {

// Registers hold Indices and bools, and nothing else.
std::optional<Opcode> opcode_for(const Expr& e) {
  if (e.args().size() != 2) return std::nullopt;
  const bool logical = e.arg(0).dtype() == DType::Bool;
  if (!logical && e.arg(0).dtype() != DType::Index) return std::nullopt;
  switch (e.op()) {
    case Op::Add: return Opcode::Add;
    case Op::Mul: return Opcode::Mul;
    case Op::Div: return Opcode::Div;
    case Op::Mod: return Opcode::Mod;
    case Op::Min: return Opcode::Min;
    case Op::Max: return Opcode::Max;
    case Op::Lt: return Opcode::Less;
    case Op::Eq: return Opcode::Equal;
    case Op::And: return logical ? std::optional(Opcode::Min) : std::nullopt;
    case Op::Or: return logical ? std::optional(Opcode::Max) : std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace

void Prologue::match(const Boundary& boundary) {
  std::vector<Shape> shapes;
  for (const Tensor& input : boundary.inputs) shapes.push_back(input.shape());
  match(shapes, boundary.elements);
}

void Prologue::match(const std::vector<Shape>& shapes, const std::vector<Exprs>& elements) {
  // A size may be an expression of symbols that only a later one defines.
  std::vector<std::pair<Register, Expr>> expected;
  const auto read = [&](Opcode opcode, int input, const Exprs& sizes) {
    for (int i = 0; i < sizes.size(); ++i) {
      const Register actual = emit(opcode, input, i);
      if (sizes[i].op() == Op::Var && registers_.try_emplace(sizes[i], actual).second) {
        const Register at_least_low = emit(Opcode::Max, actual, (*this)(sizes[i]->range.low));
        guard(actual, emit(Opcode::Min, at_least_low, (*this)(sizes[i]->range.high)));
      } else {
        expected.emplace_back(actual, sizes[i]);
      }
    }
  };
  for (int i = 0; i < shapes.size(); ++i) {
    read(Opcode::Dim, i, shapes[i]);
    read(Opcode::Element, i, elements[i]);
  }
  for (const auto& [actual, size] : expected) guard(actual, (*this)(size));
}

void Prologue::require(const Expr& condition) {
  const Register holds = (*this)(condition);
  guard(holds, (*this)(1));
}

Register Prologue::operator()(const Expr& e) {
  if (const auto found = registers_.find(e); found != registers_.end()) return found->second;
  const Register result = compute(e);
  return registers_[e] = result;
}

Register Prologue::counter(const Expr& var) { return registers_[var] = fresh(); }

Register Prologue::fresh(int64_t initial) {
  plan_.registers.push_back(initial);
  return static_cast<Register>(plan_.registers.size()) - 1;
}

Register Prologue::emit(Opcode opcode, Register b, Register c) {
  const Register result = fresh();
  plan_.prologue.push_back({opcode, result, b, c});
  return result;
}

Register Prologue::compute(const Expr& e) {
  Prologue& self = *this;
  if (e.is_const()) return fresh(e->integer);
  if (const std::optional<Opcode> opcode = opcode_for(e)) {
    const Register a = self(e.arg(0));
    return emit(*opcode, a, self(e.arg(1)));
  }
  if (e.op() == Op::Le && e.arg(0).dtype() == DType::Index) return self(!(e.arg(1) < e.arg(0)));
  if (e.op() == Op::Xor && e.dtype() == DType::Bool) return self(eq(eq(e.arg(0), e.arg(1)), boolean(false)));
  if (e.op() == Op::Cast && e.arg(0).dtype() == DType::Bool && e.dtype() == DType::Index) return self(e.arg(0));
  if (e.op() == Op::Select && e.dtype() == DType::Index) {
    return self(e.arg(2) + cast(DType::Index, e.arg(0)) * (e.arg(1) - e.arg(2)));
  }
  // The VM cannot compute anything else, such as a size scaled by a float. The plan is then for these sizes only.
  for (const Expr& var : collect(e, Op::Var)) guard(self(var), self(hint(var)));
  return self(hint(e));
}

}  // namespace kiln
