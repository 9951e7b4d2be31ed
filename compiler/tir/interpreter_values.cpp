#include "compiler/tir/interpreter_values.h"

#include "compiler/expr/print.h"
#include "compiler/expr/traverse.h"
#include "vm/error.h"
#include "vm/integer.h"

namespace kiln::tir {
namespace {

void check_range(const Expr& index, int64_t value) {
  if (value >= index->range.low && value <= index->range.high) return;
  fail(Status::Internal, "{} is {}, outside its range {}..{}", to_string(index), value, index->range.low,
       index->range.high);
}

}  // namespace

void Evaluator::bind(const Expr& var, int64_t value) {
  check_range(var, value);
  Variable& variable = variables_[var->id];
  variable.is_lane = false;
  variable.of_threads.values.assign(1, {value});
}

void Evaluator::bind(const Expr& var, const Column& values, const Workers& workers) {
  if (values.is_uniform()) return bind(var, values[0].integer);
  Variable& variable = variables_[var->id];
  variable.is_lane = false;
  variable.of_threads.values.resize(threads_);
  for (size_t w = 0; w < workers.size(); ++w) {
    check_range(var, values[w].integer);
    variable.of_threads.values[workers[w].thread] = values[w];
  }
}

const std::vector<Evaluator::Step>& Evaluator::steps_of(const Expr& root) {
  std::vector<Step>& steps = steps_[root];
  if (!steps.empty()) return steps;
  std::unordered_map<Expr, int> positions;
  kiln::visit(root, [&](const Expr& e) {
    positions[e] = static_cast<int>(steps.size());
    Step& step = steps.emplace_back(e);
    for (size_t i = 0; i < e.args().size(); ++i) step.operands[i] = positions.at(e.arg(i));
    if (e.op() != Op::Var) return;
    ensure(variables_.contains(e->id), "a variable is used only where it is bound");
    step.variable = &variables_.at(e->id);
  });
  columns_.resize(std::max(columns_.size(), steps.size()));
  return steps;
}

const Column& Evaluator::evaluate(const Expr& e, const Workers& workers) {
  const std::vector<Step>& steps = steps_of(e);
  for (size_t s = 0; s < steps.size(); ++s) {
    const Step& step = steps[s];
    switch (step.e.op()) {
      case Op::Const: columns_[s].values.assign(1, to_scalar(step.e)); break;
      case Op::Var: read_variable(*step.variable, workers, columns_[s]); break;
      case Op::Load: load(step, workers, columns_[s]); break;
      default: operate(step, columns_[s]);
    }
  }
  return columns_[steps.size() - 1];
}

void Evaluator::read_variable(const Variable& variable, const Workers& workers, Column& result) const {
  result.values.resize(variable.is_lane || !variable.of_threads.is_uniform() ? workers.size() : 1);
  for (size_t w = 0; w < result.values.size(); ++w)
    result.values[w] = variable.is_lane ? Scalar{workers[w].lane} : variable.of_threads[workers[w].thread];
}

void Evaluator::load(const Step& step, const Workers& workers, Column& result) {
  const Column& index = columns_[step.operands[0]];
  result.values.resize(index.is_uniform() && threads_ == 1 ? 1 : workers.size());
  for (size_t w = 0; w < result.values.size(); ++w)
    result.values[w] = memory_.read(step.e->id, index[w].integer, workers[w].thread);
}

void Evaluator::operate(const Step& step, Column& result) {
  const Expr& e = step.e;
  const Column& a = columns_[step.operands[0]];
  const Column& b = columns_[step.operands[std::min<size_t>(e.args().size() - 1, 1)]];
  const Column& c = columns_[step.operands[e.args().size() - 1]];
  const size_t count = std::max({a.values.size(), b.values.size(), c.values.size()});
  result.values.resize(count);

  // Addresses are most of the work.
  const bool is_index = e.dtype() == DType::Index;
  if (is_index && e.op() == Op::Add) {
    for (size_t w = 0; w < count; ++w) result.values[w] = {wrapping_add(a[w].integer, b[w].integer)};
  } else if (is_index && e.op() == Op::Mul) {
    for (size_t w = 0; w < count; ++w) result.values[w] = {wrapping_mul(a[w].integer, b[w].integer)};
  } else {
    const DType operand = e.args().back().dtype();
    for (size_t w = 0; w < count; ++w) {
      if (e.op() == Op::Checked) passed_checks_ &= a[w].integer >= 0 && a[w].integer < b[w].integer;
      result.values[w] = kiln::evaluate(e.op(), e.dtype(), operand, std::array{a[w], b[w], c[w]});
    }
  }
  if (!is_index) return;
  for (const Scalar& value : result.values) check_range(e, value.integer);
}

}  // namespace kiln::tir
