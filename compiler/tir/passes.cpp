#include "compiler/tir/passes.h"

#include "compiler/expr/math.h"

namespace kiln::tir {

namespace {

// The copies of an unrolled loop can share more, as the statements of one vector loop.
void append_copy(Block& copies, Block copy) {
  const auto is_vector_loop = [](const Block& block) { return block.size() == 1 && block[0].loop == LoopKind::Vector; };
  if (is_vector_loop(copies) && is_vector_loop(copy) && copies[0].var == copy[0].var &&
      copies[0].value == copy[0].value) {
    append(copies[0].body, std::move(copy[0].body));
  } else {
    append(copies, std::move(copy));
  }
}

}  // namespace

Block unroll(const Block& block) {
  Block result;
  for (const Stmt& stmt : block) {
    if (stmt.loop == LoopKind::Unrolled) {
      Block copies;
      for (int64_t i = 0; i < std::min(stmt.var->limit->integer, stmt.value->range.high); ++i) {
        append_copy(copies, branch(i < stmt.value, unroll(let(stmt.var, i, stmt.body))));
      }
      append(result, std::move(copies));
    } else {
      result.push_back(stmt);
      result.back().body = unroll(stmt.body);
      result.back().otherwise = unroll(stmt.otherwise);
    }
  }
  return result;
}

Kernel prepare_for_codegen(Kernel kernel) {
  kernel.body = map_expressions(kernel.body, expand_math);
  kernel.body = unroll(kernel.body);
  verify(kernel);
  return kernel;
}

}  // namespace kiln::tir
