// Expressions are simplified as they are made. So each one here is made together with its value at some points, which
// comes from the values of its operands and never passes through the simplifier.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/expr/bounds.h"
#include "compiler/expr/polynomial.h"
#include "compiler/expr/print.h"
#include "compiler/expr/scalar.h"
#include "compiler/expr/traverse.h"
#include "tests/compiler/property.h"

namespace kiln::test {
namespace {

constexpr int kPoints = 6;
using Values = std::array<Scalar, kPoints>;

struct Sample {
  Expr e;
  Values values;
};

class RandomExpressions {
 public:
  RandomExpressions() {
    for (int i = 0; i < 2; ++i) {
      const int64_t least = one_of({0, 1, 2, -5});
      const Expr size = symbol({least, one_of<int64_t>({9, int64_t{1} << 40})}, 4);
      // A loop runs only where its limit is positive.
      const bool has_loop = chance(60);
      const Sample limit =
          add_leaf(size, [&](int) { return Scalar{draw(has_loop ? std::max<int64_t>(least, 1) : least, 9)}; });
      if (has_loop) add_loop(limit);
    }
    for (int i = 0; i < 2; ++i) add_loop(number(DType::Index, {one_of({1, 2, 3, 4, 6, 8, 12, 30})}));
  }

  const Exprs& loops() const { return loops_; }

  // With `from_data`, some leaves are integers from a tensor, which may be large enough to wrap.
  Sample index(int depth, bool from_data) {
    const auto operand = [&] { return index(depth - 1, from_data); };
    const auto factor = [&] { return number(DType::Index, {one_of({2, 3, 4, 6, 8, 12, -1, -3, 1, 0})}); };
    if (depth <= 0 && from_data && chance(30)) return convert(DType::Index, data(one_of({DType::Int64, DType::Int32})));
    if (depth <= 0) return chance(75) ? one_of(variables_) : number(DType::Index, {draw(-4, 13)});
    Sample a = operand();
    switch (draw(0, 10)) {
      case 0:
      case 1: return make(Op::Add, {make(Op::Mul, {a, factor()}), operand()});
      case 2:
      case 3: return make(one_of({Op::Div, Op::Mod}), {a, divisor(factor())});
      case 4: return split_and_join(a, divisor(factor()));
      case 5: return make(Op::Select, {comparison(a, operand()), a, operand()});
      case 6: return make(one_of({Op::Neg, Op::Abs}), {a});
      case 7: return make(Op::Mul, {a, index(0, from_data)});
      case 8: return a;
      default: return make(one_of({Op::Add, Op::Sub, Op::Min, Op::Max, Op::Div, Op::Mod}), {a, operand()});
    }
  }

  Sample comparison(const Sample& a, const Sample& b) { return make(one_of({Op::Lt, Op::Le, Op::Eq}), {a, b}); }

  Sample scalar(DType dtype, int depth) {
    if (depth == 0) return chance(50) ? data(dtype) : number(dtype, awkward(dtype));
    const auto operand = [&] { return scalar(dtype, static_cast<int>(draw(0, depth - 1))); };
    const Sample a = operand();
    const Sample b = chance(20) ? a : operand();
    switch (draw(0, 7)) {
      case 0: return convert(dtype, chance(30) ? index(1, true) : scalar(any_dtype(), depth - 1));
      case 1: return make(Op::Select, {chance(50) ? comparison(a, b) : scalar(DType::Bool, depth - 1), a, b});
      case 2: return is_float(dtype) ? make(Op::Abs, {a}) : make(Op::Xor, {make(Op::Xor, {a, b}), b});
      default:
        if (dtype == DType::Bool || (!is_float(dtype) && chance(30)))
          return make(one_of({Op::And, Op::Or, Op::Xor}), {a, b});
        return make(one_of({Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Mod, Op::Min, Op::Max}), {a, b});
    }
  }

  static DType any_dtype() {
    using enum DType;
    return one_of({Float32, Int64, Bool, Float16, Float64, Int8, UInt8, Int32, UInt64});
  }

  // Walks the expression as it is, and checks the range of each Index in it.
  Scalar value_at(const Expr& e, int point) const {
    if (e.is_const()) return to_scalar(e);
    if (const auto leaf = leaves_.find(e); leaf != leaves_.end()) return leaf->second[point];
    std::vector<Scalar> args;
    for (const Expr& arg : e.args()) args.push_back(value_at(arg, point));
    const Scalar value = evaluate(e.op(), e.dtype(), e.args().back().dtype(), args);
    if (e.dtype() == DType::Index && (value.integer < e->range.low || value.integer > e->range.high))
      require(false, fmt::format("{} is outside the range of {}", value.integer, describe({e}, point)));
    return value;
  }

 private:
  static Scalar awkward(DType dtype) {
    if (is_float(dtype)) return to_scalar(constant(dtype, one_of<double>({1, 0, -0.0, -1, 0.1, 3e4, INFINITY, NAN})));
    return to_scalar(int_constant(dtype, one_of<int64_t>({0, 1, -1, 2, 7, -128, INT32_MAX, INT32_MIN, INT64_MAX,
                                                          INT64_MIN, INT64_MAX - 2, (int64_t{1} << 62) + 1})));
  }

  static Sample number(DType dtype, Scalar value) {
    Sample sample{to_expr(dtype, value)};
    sample.values.fill(value);
    return sample;
  }

  Sample add_leaf(const Expr& e, const std::function<Scalar(int point)>& value) {
    Sample leaf{e};
    for (int p = 0; p < kPoints; ++p) leaf.values[p] = value(p);
    leaves_[e] = leaf.values;
    if (e.op() == Op::Var) variables_.push_back(leaf);
    return leaf;
  }

  void add_loop(const Sample& limit) {
    const auto position = [&](int p) {
      return Scalar{draw(p == 0 ? limit.values[p].integer - 1 : 0, limit.values[p].integer - 1)};
    };
    loops_.push_back(add_leaf(loop_var(limit.e), position).e);
  }

  Sample data(DType dtype) {
    const Expr e = load(dtype, draw(0, 1), {});
    return leaves_.contains(e) ? Sample{e, leaves_.at(e)} : add_leaf(e, [&](int) { return awkward(dtype); });
  }

  Sample divisor(const Sample& constant) const { return chance(30) ? one_of(variables_) : constant; }

  // The forms that splits, merges and reshapes leave, nearly or exactly.
  Sample split_and_join(const Sample& x, const Sample& d) {
    const Sample whole = make(Op::Add, {make(Op::Mul, {make(Op::Div, {x, d}), divisor(d)}), make(Op::Mod, {x, d})});
    return make(one_of({Op::Div, Op::Mod}), {make(Op::Add, {make(Op::Mul, {whole, d}), one_of(variables_)}), d});
  }

  Sample convert(DType dtype, const Sample& x) { return check(cast(dtype, x.e), Op::Cast, {x}); }

  Sample make(Op op, const std::vector<Sample>& operands) {
    Exprs args;
    for (const Sample& operand : operands) args.push_back(operand.e);
    return check(apply(op, args), op, operands);
  }

  Sample check(const Expr& e, Op op, const std::vector<Sample>& operands) const {
    Sample result{e};
    for (int p = 0; p < kPoints; ++p) {
      std::vector<Scalar> args;
      for (const Sample& operand : operands) args.push_back(operand.values[p]);
      const auto [integer, real] = result.values[p] = evaluate(op, e.dtype(), operands.back().e.dtype(), args);
      const Scalar actual = value_at(e, p);
      const bool same_real = std::isnan(real) ? std::isnan(actual.real)
                                              : real == actual.real && std::signbit(real) == std::signbit(actual.real);
      if (actual.integer == integer && same_real) continue;
      Exprs shown{e};
      for (const Sample& operand : operands) shown.push_back(operand.e);
      require(false, fmt::format("op {} gives ({}, {}), not ({}, {}). The result and the operands are {}",
                                 static_cast<int>(op), actual.integer, actual.real, integer, real, describe(shown, p)));
    }
    return result;
  }

  std::string describe(const Exprs& roots, int point) const {
    ExprPrinter print;
    std::string text = print(roots);
    visit(roots, [&](const Expr& leaf) {
      if (!leaves_.contains(leaf)) return;
      const Scalar value = leaves_.at(leaf)[point];
      text += fmt::format("\n  {} = {}, in {}..{}", print(leaf), to_string(to_expr(leaf.dtype(), value)),
                          leaf->range.low, leaf->range.high);
    });
    return text;
  }

  std::unordered_map<Expr, Values> leaves_;
  std::vector<Sample> variables_;
  Exprs loops_;
};

TEST_SUITE("expressions") {
  TEST_CASE("property: a simplified index has the value of its operation, within its range") {
    check_property(2000, [] {
      RandomExpressions random;
      random.comparison(random.index(3, false), random.index(2, false));
    });
  }

  TEST_CASE("property: so has an index that comes from data, and may wrap") {
    check_property(2000, [] {
      RandomExpressions random;
      random.comparison(random.index(2, true), random.index(2, true));
    });
  }

  TEST_CASE("property: a simplified scalar has the value of its operation, signed zeros and NaN included") {
    check_property(2000, [] { RandomExpressions().scalar(RandomExpressions::any_dtype(), 4); });
  }

  TEST_CASE("property: an interval holds every value, and no variable that moves") {
    check_property(2000, [] {
      RandomExpressions random;
      const Sample x = random.index(static_cast<int>(draw(1, 3)), chance(20));
      Exprs moving = shuffled(random.loops());
      moving.resize(draw(1, std::ssize(moving)));
      const std::optional<Interval> interval =
          interval_of(x.e, [&](const Expr& var) { return contains(moving, var) ? whole_loop(var) : std::nullopt; });
      if (!interval) return;
      note(ExprPrinter()(Exprs{x.e, interval->low, interval->high}));
      for (const Expr& var : moving) require(!uses(interval->low, var) && !uses(interval->high, var), "an end moves");
      for (int p = 0; p < kPoints; ++p) {
        const int64_t value = x.values[p].integer;
        require(random.value_at(interval->low, p).integer <= value, "a value is below its interval");
        require(random.value_at(interval->high, p).integer >= value, "a value is above its interval");
      }
    });
  }

  TEST_CASE("a load is rewritten once, even where an operation folds to it") {
    const auto element = [](int64_t id) { return load(DType::Float32, id, {}); };
    const auto halve = [&](const Expr& e) { return e.op() == Op::Load ? element(e->id / 2) : e; };
    CHECK(rewrite(max(element(4), element(5)), halve) == element(2));
  }

  TEST_CASE("property: an index with a stride is its value at 0 and that many steps") {
    check_property(1000, [] {
      RandomExpressions random;
      const Sample x = random.index(2, false);
      const Expr var = one_of(random.loops());
      const std::optional<Expr> stride = stride_of(x.e, var);
      if (!stride) return;
      note(ExprPrinter()(Exprs{x.e, var, *stride}));
      for (int p = 0; p < kPoints; ++p) {
        const auto at = [&](const Expr& e) { return random.value_at(e, p).integer; };
        require(at(substitute(x.e, {{var, 0}})) + at(*stride) * at(var) == x.values[p].integer, "the stride is wrong");
      }
    });
  }
}

}  // namespace
}  // namespace kiln::test
