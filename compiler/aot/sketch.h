#pragma once

#include <optional>
#include <vector>

#include "compiler/aot/box.h"
#include "vm/plan.h"
#include "vm/signature.h"

namespace kiln::aot {

// What is known of a tensor before any run, in terms of variables.
struct Sketch {
  DType dtype = DType::Float32;
  Exprs shape;
  std::optional<Exprs> elements;  // Indices, but constants of its own dtype for a tensor of floats
};

// One call of a region: its inputs at the witness of a box.
class Witness {
 public:
  // Each input that decides a shape must have its elements.
  Witness(const Program::Region& region, const std::vector<Sketch>& inputs, const Box& box);
  Witness(const Witness&) = delete;

  RegionInputs inputs() const { return pointers_; }
  // Leaves free the numbers that depend on variables, but for those that are -1, 0 or 1 in this call.
  Signature signature(int region) const { return {region, pointers_, free_}; }

 private:
  std::vector<Array> arrays_;
  std::vector<const Array*> pointers_;
  std::vector<FreeSize> free_;
};

// A plan's prologue, run on expressions.
struct Trace {
  Trace(const Plan& plan, const std::vector<Sketch>& inputs);

  Exprs values_of(const std::vector<Register>& wanted) const;
  // A guard that may fail somewhere in the box, if there is one.
  std::optional<Expr> doubt(const Box& box) const;

  Exprs registers;
  Exprs guards;
};

}  // namespace kiln::aot
