#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "compiler/tir/interpreter_memory.h"

namespace kiln::tir {

// One lane of one thread. Outside a vector loop, the lane is 0.
struct Worker {
  int thread;
  int lane;
};

using Workers = std::vector<Worker>;

// A value for each of some workers, or just one if they all have the same.
struct Column {
  std::vector<Scalar> values;

  bool is_uniform() const { return values.size() == 1; }
  const Scalar& operator[](size_t worker) const { return values[is_uniform() ? 0 : worker]; }
};

// Evaluates an expression for many workers at once, which spreads the cost of walking it.
class Evaluator {
 public:
  Evaluator(CheckedMemory& memory, int64_t threads) : memory_(memory), threads_(threads) {}

  void bind(const Expr& var, int64_t value);
  void bind(const Expr& var, const Column& values, const Workers& workers);
  void bind_to_lane(const Expr& var) { variables_[var->id].is_lane = true; }

  // For at least one worker. The result lasts until the next call.
  const Column& evaluate(const Expr& e, const Workers& workers);
  bool passed_checks() const { return passed_checks_; }

 private:
  struct Variable {
    Column of_threads;
    bool is_lane = false;
  };

  // One subexpression, with the positions of the earlier steps that are its operands.
  struct Step {
    Expr e;
    std::array<int, 3> operands{};
    const Variable* variable = nullptr;
  };

  const std::vector<Step>& steps_of(const Expr& root);
  void read_variable(const Variable& variable, const Workers& workers, Column& result) const;
  void load(const Step& step, const Workers& workers, Column& result);
  void operate(const Step& step, Column& result);

  CheckedMemory& memory_;
  int64_t threads_;
  std::unordered_map<int64_t, Variable> variables_;
  std::unordered_map<Expr, std::vector<Step>> steps_;
  std::vector<Column> columns_;  // for each step of the expression at hand
  bool passed_checks_ = true;
};

}  // namespace kiln::tir
