#include "compiler/tir/passes.h"

#include "compiler/expr/math.h"

namespace kiln::tir {

Block unroll(const Block& block) {
  Block result;
  for (const Stmt& stmt : block) {
    if (stmt.loop == LoopKind::Unrolled) {
      for (int64_t i = 0; i < std::min(stmt.var->limit->integer, stmt.value->range.high); ++i) {
        append(result, branch(i < stmt.value, unroll(let(stmt.var, i, stmt.body))));
      }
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
