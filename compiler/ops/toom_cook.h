#pragma once

#include <vector>

#include "compiler/expr/expr.h"

namespace kiln::ops {

// Winograd's F(outputs, taps): neighbouring outputs of a filter from one product at each of outputs + taps - 1 points.
//
//   y = results(filter(g) * data(d)),  where y[i] = sum of g[j] * d[i + j]
//
// The points are 0, pairs of opposite numbers, and infinity. A pair shares its sums of even and of odd terms.
class ToomCook {
 public:
  // There must be 4 or 6 points. More would lose too much accuracy.
  ToomCook(int64_t outputs, int64_t taps);

  int64_t points() const { return outputs_ + taps_ - 1; }

  Exprs filter(const Exprs& g) const;
  Exprs data(const Exprs& d) const;
  Exprs results(const Exprs& products) const;

 private:
  // The coefficients of the monic polynomial whose roots are the finite points, but for the one at index `skipped`.
  std::vector<double> vanishing(size_t skipped) const;

  int64_t outputs_;
  int64_t taps_;
  std::vector<double> finite_;
};

}  // namespace kiln::ops
