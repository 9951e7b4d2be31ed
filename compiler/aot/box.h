#pragma once

#include <array>
#include <vector>

#include "compiler/expr/traverse.h"

namespace kiln::aot {

// A set of calls: a range for each variable, which is a symbol that stands for a size. A variable that the box has
// never narrowed has its whole range.
class Box {
 public:
  // `e` as it simplifies within the box. Its hint is its value at the witness, the call nearest to the typical one.
  Expr narrow(const Expr& e) const { return e.is_const() ? e : substitute(e, narrowed_); }
  Range range_of(const Expr& variable) const { return narrow(variable)->range; }

  // Two boxes that make up this one, cut along a variable of a condition that is neither true nor false all over it.
  // The second holds the witness.
  std::array<Box, 2> split(const Expr& condition) const;
  // Grows to the least box that also holds `other`.
  void include(const Box& other);
  void forget(const Expr& variable) { narrowed_.erase(variable); }

  // Equal for equal boxes.
  std::vector<int64_t> identity() const;

 private:
  void set(const Expr& variable, Range range);

  Substitution narrowed_;  // to a constant, or a symbol with a smaller range
};

}  // namespace kiln::aot
