#include "compiler/tir/interpreter_matrix.h"

#include <bit>
#include <numeric>

#include "compiler/expr/traverse.h"
#include "vm/error.h"

namespace kiln::tir {
namespace {

// The terms of each row of a left factor, or of each column of a right one.
using Factor = std::vector<std::vector<float>>;

// To ten bits of fraction, with ties away from zero.
float round_to_tf32(float x) { return std::bit_cast<float>((std::bit_cast<uint32_t>(x) + 0x1000) & ~0x1FFFU); }

// The threads from `first` on that multiply together.
struct Team {
  const Kernel& kernel;
  const Workers& workers;
  Evaluator& values;
  CheckedMemory& memory;
  int first;

  // Appends eight rows or columns, of which the threads have a quarter each.
  void gather_quarters(const Expr& start, Factor& factor) const {
    const Column& index = values.evaluate(start.arg(0), workers);
    for (int thread = first; thread < first + 32; ++thread) {
      if (thread % 4 == 0) factor.emplace_back();
      for (int k = 0; k < 8 / size_of(start.dtype()); ++k) {
        const auto x = static_cast<float>(memory.read(start->id, index[thread].integer + k, thread).real);
        factor.back().push_back(start.dtype() == DType::Float32 ? round_to_tf32(x) : x);
      }
    }
  }

  Factor read_swizzled(const Expr& start, size_t count) const {
    const Column& index = values.evaluate(start.arg(0), workers);
    const int64_t from = index[first].integer;
    for (int thread = first; thread < first + 128; ++thread)
      ensure(index[thread].integer == from, "the threads of a wide matrix step name the same factors");
    ensure(is_half(start.dtype()) && (hint(offset_in_scope(kernel, start->id)) + 2 * from) % 1024 == 0,
           "a wide matrix step takes halves, at multiples of 1024 bytes");
    Factor factor(count);
    for (int r = 0; r < count; ++r) {
      for (int k = 0; k < 64; ++k) {
        const int64_t at = from + r * 64 + (k / 8 ^ r % 8) * 8 + k % 8;
        // Two readers make a write by any thread a race.
        memory.read(start->id, at, first + 1);
        factor[r].push_back(static_cast<float>(memory.read(start->id, at, first).real));
      }
    }
    return factor;
  }

  void accumulate(std::span<const Expr> accumulators, const Factor& left, const Factor& right) const {
    for (int a = 0; a < accumulators.size(); ++a) {
      const int64_t buffer = accumulators[a]->id;
      const Column& index = values.evaluate(accumulators[a].arg(0), workers);
      for (int member = 0; member < 2 * left.size(); ++member) {
        const int thread = first + member;
        const std::vector<float>& row = left[member / 32 * 16 + a / 2 % 2 * 8 + member / 4 % 8];
        const std::vector<float>& column = right[a / 4 * 8 + member % 4 * 2 + a % 2];
        const auto before = static_cast<float>(memory.read(buffer, index[thread].integer, thread).real);
        const float after = std::inner_product(row.begin(), row.end(), column.begin(), before);
        memory.write(buffer, index[thread].integer, thread, {.real = after});
      }
    }
  }
};

}  // namespace

void multiply_matrices(const Kernel& kernel, const Stmt& stmt, const Workers& workers, Evaluator& values,
                       CheckedMemory& memory) {
  const bool is_wide = stmt.kind == Stmt::Kind::WideMatrixStep;
  const int size = is_wide ? 128 : 32;
  ensure(kernel.threads % size == 0, "a matrix unit gets all its threads");
  const std::span accumulators = std::span(stmt.operands).first(stmt.operands.size() - (is_wide ? 2 : 3));
  const std::span starts = std::span(stmt.operands).subspan(accumulators.size());
  for (Team team{kernel, workers, values, memory, 0}; team.first < kernel.threads; team.first += size) {
    Factor left;
    Factor right;
    if (is_wide) {
      left = team.read_swizzled(starts[0], 64);
      right = team.read_swizzled(starts[1], 2 * accumulators.size());
    } else {
      team.gather_quarters(starts[0], left);
      team.gather_quarters(starts[1], left);
      team.gather_quarters(starts[2], right);
    }
    team.accumulate(accumulators, left, right);
  }
}

}  // namespace kiln::tir
