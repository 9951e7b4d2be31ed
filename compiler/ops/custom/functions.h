#pragma once

#include <functional>
#include <string_view>

#include "compiler/expr/expr.h"

namespace kiln::custom {

// A scalar function that a host may name. Its operands have one dtype, a condition apart.
struct Function {
  enum class Kind : uint8_t { Arithmetic, Real, Bitwise, Shift, Ordering, Equality, Choice };

  std::string_view name;
  Kind kind;
  int arity;
  std::function<Expr(const Exprs&)> build;  // never gets half floats

  bool has_condition() const { return kind == Kind::Choice; }
  // The dtype of the result. Refuses operands that the function does not take.
  DType result_for(DType operands) const;
};

// Refuses an unknown name, listing the known ones.
const Function& function_named(std::string_view name);

}  // namespace kiln::custom
