#pragma once

#include <optional>
#include <vector>

#include "compiler/expr/expr.h"

namespace kiln {

// An Index as a sum of integer multiples of products of atoms. An atom is anything but a sum, product or constant.
class Polynomial {
 public:
  struct Term {
    Exprs atoms;  // sorted; none for the constant term
    int64_t coefficient = 0;
  };

  Polynomial() = default;
  explicit Polynomial(const Expr& index);
  explicit Polynomial(Term term) { add(std::move(term)); }

  // Sorted, with the constant term first and no coefficient 0.
  const std::vector<Term>& terms() const { return terms_; }
  int64_t constant() const { return coefficient_of({}); }
  int64_t coefficient_of(const Exprs& atoms) const;

  // The canonical expression: terms that use older variables first, so that loops can hoist them, the constant last.
  Expr expr() const;

  void add(Term term);
  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator-(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);

  // The quotients of just those terms that `divisor` divides exactly.
  Polynomial exact_quotients(const Term& divisor) const;

 private:
  std::vector<Term> terms_;
};

// How much `index` grows when `var` grows by one, if that does not depend on `var`.
std::optional<Expr> stride_of(const Expr& index, const Expr& var);

}  // namespace kiln
