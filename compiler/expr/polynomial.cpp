#include "compiler/expr/polynomial.h"

#include <algorithm>

#include "compiler/expr/node.h"
#include "compiler/expr/traverse.h"
#include "vm/integer.h"

namespace kiln {
namespace {

using Term = Polynomial::Term;

bool atom_before(const Expr& a, const Expr& b) { return compare(a, b) < 0; }

// Newest atoms decide first. The order survives multiplying both sides by the same atoms, as long division needs.
bool atoms_before(const Exprs& a, const Exprs& b) {
  return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend(), atom_before);
}

// Canonical products hold no sums, so their factors are just their leaves.
void multiply_in(Term& term, const Expr& e) {
  if (e.op() == Op::Mul) {
    multiply_in(term, e.arg(0));
    multiply_in(term, e.arg(1));
  } else if (e->range.low == e->range.high) {
    term.coefficient = wrapping_mul(term.coefficient, e->range.low);
  } else {
    term.atoms.push_back(e);
  }
}

Expr join(Op op, const Expr& so_far, const Expr& next) {
  return so_far.defined() ? make_node(op, DType::Index, {so_far, next}) : next;
}

}  // namespace

Polynomial::Polynomial(const Expr& index) {
  if (index.op() == Op::Add) *this = Polynomial(index.arg(0));
  Term term{.coefficient = 1};
  multiply_in(term, index.op() == Op::Add ? index.arg(1) : index);
  add(std::move(term));
}

int64_t Polynomial::coefficient_of(const Exprs& atoms) const {
  const auto found = std::ranges::find(terms_, atoms, &Term::atoms);
  return found == terms_.end() ? 0 : found->coefficient;
}

Expr Polynomial::expr() const {
  Expr sum;
  for (const Term& term : terms_) {
    if (term.atoms.empty()) continue;
    Expr factors;
    for (const Expr& atom : term.atoms) factors = join(Op::Mul, factors, atom);
    sum = join(Op::Add, sum, term.coefficient == 1 ? factors : join(Op::Mul, factors, term.coefficient));
  }
  return sum.defined() && constant() == 0 ? sum : join(Op::Add, sum, constant());
}

void Polynomial::add(Term term) {
  if (term.coefficient == 0) return;
  const auto at = std::ranges::lower_bound(terms_, term.atoms, atoms_before, &Term::atoms);
  if (at == terms_.end() || at->atoms != term.atoms) {
    terms_.insert(at, std::move(term));
    return;
  }
  at->coefficient = wrapping_add(at->coefficient, term.coefficient);
  if (at->coefficient == 0) terms_.erase(at);
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const Term& term : b.terms_) a.add(term);
  return a;
}

Polynomial operator-(Polynomial a, const Polynomial& b) {
  for (const Term& term : b.terms_) a.add({term.atoms, wrapping_mul(term.coefficient, -1)});
  return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const Term& x : a.terms_) {
    for (const Term& y : b.terms_) {
      Term term{.coefficient = wrapping_mul(x.coefficient, y.coefficient)};
      std::ranges::merge(x.atoms, y.atoms, std::back_inserter(term.atoms), atom_before);
      result.add(std::move(term));
    }
  }
  return result;
}

Polynomial Polynomial::exact_quotients(const Term& divisor) const {
  Polynomial result;
  for (const Term& term : terms_) {
    if (floor_mod(term.coefficient, divisor.coefficient) != 0) continue;
    if (!std::ranges::includes(term.atoms, divisor.atoms, atom_before)) continue;
    Term quotient{.coefficient = floor_div(term.coefficient, divisor.coefficient)};
    std::ranges::set_difference(term.atoms, divisor.atoms, std::back_inserter(quotient.atoms), atom_before);
    result.add(std::move(quotient));
  }
  return result;
}

std::optional<Expr> stride_of(const Expr& index, const Expr& var) {
  const Polynomial whole(index);
  const Term unit{{var}, 1};
  const Polynomial stride = whole.exact_quotients(unit);
  const Polynomial rest = whole - stride * Polynomial(unit);
  for (const Polynomial* part : {&stride, &rest}) {
    for (const Term& term : part->terms()) {
      if (std::ranges::any_of(term.atoms, [&](const Expr& atom) { return uses(atom, var); })) return std::nullopt;
    }
  }
  return stride.expr();
}

}  // namespace kiln
