#pragma once

#include <unordered_map>

#include "compiler/expr/expr.h"
#include "vm/plan.h"

namespace kiln {

// Writes the part of a plan that checks its guards and computes its sizes, each size once.
class Prologue {
 public:
  explicit Prologue(Plan& plan) : plan_(plan) {}

  // States that an input has this size along an axis. The first mention of a symbol gives it its value.
  void match_dimension(int input, int axis, const Expr& size);
  void require(const Expr& condition);

  // The register that holds a size or condition once the prologue has run.
  Register operator()(const Expr& e);
  // A register for the body to count in, which stands for `var` from now on.
  Register counter(const Expr& var);

 private:
  Register fresh(int64_t initial = 0);
  Register emit(Opcode opcode, Register b, Register c);
  Register compute(const Expr& e);
  void guard(Register a, Register b) { plan_.prologue.push_back({Opcode::Guard, a, b}); }

  Plan& plan_;
  std::unordered_map<Expr, Register> registers_;
};

}  // namespace kiln
