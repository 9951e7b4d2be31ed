#include "compiler/expr/expr.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "compiler/expr/node.h"
#include "compiler/expr/scalar.h"
#include "vm/error.h"

namespace kiln {
namespace {

int64_t next_var_id() {
  static std::atomic<int64_t> last{0};
  return ++last;
}

size_t arity(Op op) {
  if (op == Op::Select || op == Op::Fma) return 3;
  return op == Op::Neg || op == Op::Abs || (op >= Op::Sqrt && op != Op::Pow) ? 1 : 2;
}

DType result_type(Op op, const Exprs& args) {
  ensure(op > Op::Load && op != Op::Cast && op != Op::Bitcast && args.size() == arity(op), "an op gets its operands");
  const DType dtype = args.back().dtype();
  for (size_t i = 0; i < args.size(); ++i) {
    ensure(args[i].dtype() == (op == Op::Select && i == 0 ? DType::Bool : dtype), "operands have the same dtype");
  }
  ensure(op < Op::Fma || is_float(dtype), "a function of reals gets floats");
  ensure(op < Op::And || op > Op::Shr || !is_float(dtype), "a bitwise op gets no floats");
  ensure(op != Op::Checked || dtype == DType::Index, "only an Index is checked");
  ensure((op != Op::DotBytes && op != Op::DotHalves) || dtype == DType::Int32, "a dot product gets int32 words");
  if (op == Op::DotHalves) return DType::Float32;
  return op == Op::Eq || op == Op::Lt || op == Op::Le ? DType::Bool : dtype;
}

Expr fold(Op op, DType dtype, const Exprs& args) {
  std::array<Scalar, 3> values;
  std::ranges::transform(args, values.begin(), to_scalar);
  return to_expr(dtype, evaluate(op, dtype, args.back().dtype(), {values.data(), args.size()}));
}

bool is_one(const Expr& e) { return e.is(1) || (e.is_const() && e->real == 1); }

// For floats that is -0: adding +0 would turn -0 into +0.
bool adds_nothing(const Expr& e) { return e.is(0) || (e.is_const() && e->real == 0 && std::signbit(e->real)); }

// Rewrites that hold for every value of every dtype, NaN and signed zeros included.
std::optional<Expr> drop_identity(Op op, const Exprs& args) {
  const Expr& a = args.front();
  const Expr& b = args.back();
  const bool logical = a.dtype() == DType::Bool;
  if (op == Op::Select && a.is_const()) return a.is(1) ? args[1] : b;
  if (op == Op::Select && args[1] == b) return b;
  if (op == Op::Add && adds_nothing(a)) return b;
  if (op == Op::Add && adds_nothing(b)) return a;
  if (op == Op::Mul && is_one(a)) return b;
  if ((op == Op::Mul || op == Op::Div) && is_one(b)) return a;
  if ((op == Op::Min || op == Op::Max || op == Op::And || op == Op::Or) && a == b) return a;
  if (op == Op::And && logical && (a.is_const() || b.is_const())) return a.is(0) || b.is(1) ? a : b;
  if (op == Op::Or && logical && (a.is_const() || b.is_const())) return a.is(1) || b.is(0) ? a : b;
  if (op == Op::Xor && a.op() == Op::Xor && a.arg(1) == b) return a.arg(0);
  return std::nullopt;
}

}  // namespace

Expr to_expr(DType dtype, Scalar value) {
  return finish_node({.op = Op::Const, .dtype = dtype, .integer = value.integer, .real = value.real});
}

Expr Expr::index_constant(int64_t value) { return to_expr(DType::Index, {value}); }
Expr int_constant(DType dtype, int64_t value) { return cast(dtype, value); }
Expr constant(DType dtype, double value) { return cast(dtype, to_expr(DType::Float64, {.real = value})); }
Expr boolean(bool value) { return to_expr(DType::Bool, {value}); }
Expr lowest(DType dtype) { return dtype == DType::Bool ? boolean(false) : constant(dtype, -INFINITY); }
Expr highest(DType dtype) { return constant(dtype, INFINITY); }

Expr loop_var(const Expr& limit) {
  const int64_t high = limit->range.high;
  const Range range{0, high == INT64_MAX ? high : std::max<int64_t>(high, 1) - 1};
  return finish_node({.op = Op::Var, .id = next_var_id(), .limit = limit, .range = range});
}

Expr symbol(Range range, int64_t hint) {
  return finish_node({.op = Op::Var, .id = next_var_id(), .hint = hint, .range = range});
}

Expr load(DType dtype, int64_t id, Exprs indices) {
  for (Expr& index : indices) {
    ensure(index.dtype() == DType::Index, "a load is indexed by Indices");
    if (index.op() == Op::Var && index->range.high == index->range.low) index = index->range.low;
  }
  return finish_node({.op = Op::Load, .dtype = dtype, .args = std::move(indices), .id = id});
}

Expr apply(Op op, Exprs args) {
  const DType dtype = result_type(op, args);
  if (op != Op::Checked && std::ranges::all_of(args, &Expr::is_const)) return fold(op, dtype, args);
  if (std::optional<Expr> same = drop_identity(op, args)) return *std::move(same);
  if (args.back().dtype() == DType::Index) return simplify_index(op, args);
  return make_node(op, dtype, std::move(args));
}

Expr binary(Op op, const Operand& a, const Operand& b) { return apply(op, {a.beside(b), b.beside(a)}); }

Expr with_args(const Expr& e, Exprs args) {
  if (args == e.args()) return e;
  switch (e.op()) {
    case Op::Load: return load(e.dtype(), e->id, std::move(args));
    case Op::Cast: return cast(e.dtype(), args[0]);
    case Op::Bitcast: return bitcast(e.dtype(), args[0]);
    default: return apply(e.op(), std::move(args));
  }
}

Expr cast(DType dtype, const Expr& x) {
  if (x.dtype() == dtype) return x;
  if (x.is_const()) return fold(Op::Cast, dtype, {x});
  const auto holds_whole = [&](const Expr& index) {
    if (x.dtype() == DType::Int32) return index->range.low >= INT32_MIN && index->range.high <= INT32_MAX;
    return x.dtype() == DType::Int64;
  };
  const bool is_an_index = x.op() == Op::Cast && x.arg(0).dtype() == DType::Index && holds_whole(x.arg(0));
  return is_an_index ? cast(dtype, x.arg(0)) : make_node(Op::Cast, dtype, {x});
}

Expr bitcast(DType dtype, const Expr& x) {
  ensure(size_of(dtype) == size_of(x.dtype()), "a bitcast keeps the size");
  if (x.dtype() == dtype) return x;
  return x.is_const() ? fold(Op::Bitcast, dtype, {x}) : make_node(Op::Bitcast, dtype, {x});
}

Expr product(std::span<const Expr> factors) {
  Expr result = 1;
  for (const Expr& factor : factors) result = result * factor;
  return result;
}

Expr identity(Combiner combiner, DType dtype) {
  switch (combiner) {
    case Combiner::Sum: return int_constant(dtype, 0);
    case Combiner::Product: return int_constant(dtype, 1);
    case Combiner::Min: return highest(dtype);
    case Combiner::Max: return lowest(dtype);
  }
  report_bug("the combiner is known");
}

Expr combine(Combiner combiner, const Expr& a, const Expr& b) {
  const bool logical = a.dtype() == DType::Bool;
  switch (combiner) {
    case Combiner::Sum: return logical ? a | b : a + b;
    case Combiner::Product: return logical ? a & b : a * b;
    case Combiner::Min: return logical ? a & b : min(a, b);
    case Combiner::Max: return logical ? a | b : max(a, b);
  }
  report_bug("the combiner is known");
}

}  // namespace kiln
