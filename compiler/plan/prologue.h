#pragma once

#include <unordered_map>

#include "compiler/plan/legalize.h"
#include "vm/plan.h"

namespace kiln {

// Writes the part of a plan that checks its guards and computes its sizes, each size once.
class Prologue {
 public:
  explicit Prologue(Plan& plan) : plan_(plan) {}

  // Gives each symbol its value from the inputs, and checks all their other sizes.
  void match(const Boundary& boundary);
  void match(const std::vector<Shape>& shapes, const std::vector<Exprs>& elements);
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
