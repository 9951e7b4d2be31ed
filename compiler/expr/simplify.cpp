// The algebra of Indices. Sums and products are polynomials; the rules here remove divisions and comparisons.
#include <algorithm>
#include <numeric>

#include "compiler/expr/bounds.h"
#include "compiler/expr/node.h"
#include "compiler/expr/polynomial.h"
#include "vm/integer.h"

namespace kiln {
namespace {

using Term = Polynomial::Term;

Expr index_node(Op op, Exprs args) {
  const Expr e = make_node(op, DType::Index, std::move(args));
  return e->range.low == e->range.high ? Expr(e->range.low) : e;
}

// m * d * (x / d) + m * (x % d) = m * x. This undoes a merge of axes, or a reshape, when an index is flattened.
bool recombine_once(Polynomial& sum) {
  for (const Term& term : sum.terms()) {
    for (const Expr& atom : term.atoms) {
      if (atom.op() != Op::Mod || atom.arg(1)->range.low < 1) continue;
      const Polynomial remainder(term);
      const Polynomial m = remainder.exact_quotients({{atom}, 1});
      const Polynomial multiple = m * Polynomial(atom.arg(1)) * Polynomial(atom.arg(0) / atom.arg(1));
      const auto is_present = [&](const Term& t) {
        return t.atoms.empty() || sum.coefficient_of(t.atoms) == t.coefficient;
      };
      if (!std::ranges::all_of(multiple.terms(), is_present)) continue;
      sum = sum - remainder - multiple + m * Polynomial(atom.arg(0));
      return true;
    }
  }
  return false;
}

Expr canonical(Polynomial sum) {
  while (sum.terms().size() > 1 && recombine_once(sum)) {
  }
  return sum.expr();
}

// x = quotient * d + remainder, where the remainder is whatever could not be moved into the quotient.
struct Division {
  Expr quotient;
  Expr remainder;
  bool is_complete;  // the remainder is known to lie in [0, d)
};

Division divide_by_constant(const Expr& x, int64_t d) {
  const Polynomial whole(x);
  const Polynomial divisor(Term{{}, d});
  Polynomial quotient = whole.exact_quotients({{}, d});
  quotient.add({{}, floor_div((whole - quotient * divisor).constant(), d)});
  const Expr remainder = (whole - quotient * divisor).expr();

  const Range range = remainder->range;
  const int64_t carry = floor_div(range.low, d);
  if (is_bounded(range) && carry == floor_div(range.high, d))
    return {quotient.expr() + carry, remainder - carry * d, true};
  return {quotient.expr(), remainder, false};
}

Division divide_by_size(const Expr& x, const Expr& d) {
  const Polynomial whole(x);
  const Polynomial divisor(d);
  const Polynomial quotient = whole.exact_quotients(divisor.terms().back());
  const Expr remainder = (whole - quotient * divisor).expr();
  if (provably_at_most(0, remainder) && (remainder.is(0) || provably_at_most(remainder, d - 1))) {
    return {quotient.expr(), remainder, true};
  }
  return {0, x, false};
}

// x = factor * high + low, with low in [0, factor) and a factor that properly divides d.
struct Digits {
  int64_t factor;
  Expr high;
  Expr low;
};

std::optional<Digits> split_digits(const Expr& x, int64_t d) {
  const Polynomial whole(x);
  for (const Term& term : whole.terms()) {
    const int64_t factor = term.atoms.empty() ? 1 : std::gcd(floor_mod(term.coefficient, d), d);
    if (factor == 1 || factor == d) continue;
    const Division parts = divide_by_constant(x, factor);
    if (parts.is_complete) return Digits{factor, parts.quotient, parts.remainder};
  }
  return std::nullopt;
}

// The positive constant that `e` divides by, if it is this kind of division.
std::optional<int64_t> divisor_of(const Expr& e, Op op) {
  return e.op() == op && e.arg(1).as_int() > 0 ? e.arg(1).as_int() : std::nullopt;
}

Expr simplify_div(const Expr& x, const Expr& divisor) {
  if (divisor->range.low < 1 || may_wrap(x) || may_wrap(divisor)) return index_node(Op::Div, {x, divisor});
  const std::optional<int64_t> d = divisor.as_int();
  const auto [q, r, is_complete] = d ? divide_by_constant(x, *d) : divide_by_size(x, divisor);
  if (is_complete) return q;
  if (!d) return index_node(Op::Div, {x, divisor});

  // (f * high + low) / (f * e) = high / e
  if (const auto digits = split_digits(r, *d)) return q + digits->high / (*d / digits->factor);
  // (y / c) / d = y / (c * d)
  if (const auto c = divisor_of(r, Op::Div); c && *c < INT32_MAX && *d < INT32_MAX) return q + r.arg(0) / (*c * *d);
  // (y % (e * d)) / d = (y / d) % e
  if (const auto c = divisor_of(r, Op::Mod); c && *c % *d == 0) return q + (r.arg(0) / *d) % (*c / *d);
  return q + index_node(Op::Div, {r, divisor});
}

Expr simplify_mod(const Expr& x, const Expr& divisor) {
  if (divisor->range.low < 1 || may_wrap(x) || may_wrap(divisor)) return index_node(Op::Mod, {x, divisor});
  const std::optional<int64_t> d = divisor.as_int();
  const auto [q, r, is_complete] = d ? divide_by_constant(x, *d) : divide_by_size(x, divisor);
  if (is_complete) return r;
  if (!d) return index_node(Op::Mod, {x, divisor});

  // (f * high + low) % (f * e) = f * (high % e) + low
  if (const auto digits = split_digits(r, *d))
    return digits->factor * (digits->high % (*d / digits->factor)) + digits->low;
  // (y % (e * d)) % d = y % d
  if (const auto c = divisor_of(r, Op::Mod); c && *c % *d == 0) return r.arg(0) % *d;
  return index_node(Op::Mod, {r, divisor});
}

Expr simplify_extreme(Op op, const Expr& a, const Expr& b) {
  if (provably_at_most(a, b)) return op == Op::Min ? a : b;
  if (provably_at_most(b, a)) return op == Op::Min ? b : a;
  return compare(a, b) < 0 ? index_node(op, {b, a}) : index_node(op, {a, b});
}

Expr simplify_comparison(Op op, const Expr& a, const Expr& b) {
  const bool at_most = provably_at_most(a, b);
  const bool at_least = provably_at_most(b, a);
  if (at_most && at_least) return boolean(op != Op::Lt);
  if (op == Op::Le && at_most) return boolean(true);
  if (op == Op::Lt && at_least) return boolean(false);
  if (at_most && provably_less(a, b)) return boolean(op != Op::Eq);
  if (at_least && provably_less(b, a)) return boolean(false);
  return make_node(op, DType::Bool, {a, b});
}

}  // namespace

Expr simplify_index(Op op, const Exprs& args) {
  const Expr& a = args.front();
  const Expr& b = args.back();
  switch (op) {
    case Op::Add: return canonical(Polynomial(a) + Polynomial(b));
    case Op::Sub: return canonical(Polynomial(a) - Polynomial(b));
    case Op::Mul: return (Polynomial(a) * Polynomial(b)).expr();
    case Op::Neg: return 0 - a;
    case Op::Abs: return max(a, -a);
    case Op::Div: return simplify_div(a, b);
    case Op::Mod: return simplify_mod(a, b);
    case Op::Min:
    case Op::Max: return simplify_extreme(op, a, b);
    case Op::Eq:
    case Op::Lt:
    case Op::Le: return simplify_comparison(op, a, b);
    case Op::Checked: return provably_at_most(0, a) && provably_less(a, b) ? a : index_node(op, args);
    default: return index_node(op, args);
  }
}

}  // namespace kiln
