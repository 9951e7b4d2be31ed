#include "compiler/tir/tir.h"

#include "compiler/expr/traverse.h"
#include "vm/memory.h"

namespace kiln::tir {
namespace {

Block single(Stmt stmt) {
  Block block;
  block.push_back(std::move(stmt));
  return block;
}

Expr total_bytes(std::span<const Buffer> buffers, Scope scope) {
  Expr bytes = 0;
  for (const Buffer& buffer : buffers) {
    if (buffer.scope == scope)
      bytes = bytes + ceil_div(buffer.elements * size_of(buffer.dtype), kAlignment) * kAlignment;
  }
  return bytes;
}

Block with_value(const Block& body, const Expr& var, const Expr& value) {
  const Substitution binding{{var, value}};
  return map_expressions(body, [&](const Expr& e) { return substitute(e, binding); });
}

}  // namespace

Block loop(LoopKind kind, const Expr& var, const Expr& extent, Block body) {
  if (body.empty() || extent->range.high <= 0) return {};
  if (extent->range.high == 1) return branch(extent > 0, with_value(body, var, 0));
  return single({.kind = Stmt::Kind::For, .loop = kind, .var = var, .value = extent, .body = std::move(body)});
}

Block let(const Expr& var, const Expr& value, Block body) {
  if (body.empty()) return {};
  if (value.is_const()) return with_value(body, var, value);
  return single({.kind = Stmt::Kind::Let, .var = var, .value = value, .body = std::move(body)});
}

Block branch(const Expr& condition, Block body, Block otherwise) {
  if (condition.is_const()) return condition.is(1) ? std::move(body) : std::move(otherwise);
  if (body.empty() && otherwise.empty()) return {};
  return single(
      {.kind = Stmt::Kind::If, .value = condition, .body = std::move(body), .otherwise = std::move(otherwise)});
}

Block store(int buffer, const Expr& index, const Expr& value, std::optional<Combiner> combiner) {
  return single({.kind = Stmt::Kind::Store, .value = value, .buffer = buffer, .index = index, .combiner = combiner});
}

Block prefetch(int buffer, const Expr& index) {
  return single({.kind = Stmt::Kind::Prefetch, .buffer = buffer, .index = index});
}

Block async_copy(int buffer, const Expr& index, const Expr& source, const Expr& condition) {
  return single(
      {.kind = Stmt::Kind::AsyncCopy, .value = condition, .buffer = buffer, .index = index, .operands = {source}});
}

Block await_copies(int64_t unfinished_batches) {
  return single({.kind = Stmt::Kind::AwaitCopies, .value = unfinished_batches});
}

Block barrier() { return single({.kind = Stmt::Kind::Barrier}); }

Block exchange(int buffer, const Expr& index, Combiner combiner, int64_t distance) {
  return single(
      {.kind = Stmt::Kind::Exchange, .value = distance, .buffer = buffer, .index = index, .combiner = combiner});
}

Block matrix_step(Stmt::Kind kind, Exprs operands) { return single({.kind = kind, .operands = std::move(operands)}); }

void append(Block& block, Block more) {
  block.insert(block.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

Expr offset_in_scope(const Kernel& kernel, size_t buffer) {
  return total_bytes(std::span(kernel.buffers).first(buffer), kernel.buffers[buffer].scope);
}

Expr bytes_in_scope(const Kernel& kernel, Scope scope) { return total_bytes(kernel.buffers, scope); }

void visit(const Block& block, const std::function<void(const Stmt&)>& visitor) {
  for (const Stmt& stmt : block) {
    visitor(stmt);
    visit(stmt.body, visitor);
    visit(stmt.otherwise, visitor);
  }
}

Block map_expressions(const Block& block, const std::function<Expr(const Expr&)>& transform) {
  Block result;
  for (const Stmt& stmt : block) {
    const Expr value = stmt.value.defined() ? transform(stmt.value) : Expr();
    const Expr index = stmt.index.defined() ? transform(stmt.index) : Expr();
    Block body = map_expressions(stmt.body, transform);
    switch (stmt.kind) {
      case Stmt::Kind::For: append(result, loop(stmt.loop, stmt.var, value, std::move(body))); break;
      case Stmt::Kind::Let: append(result, let(stmt.var, value, std::move(body))); break;
      case Stmt::Kind::If:
        append(result, branch(value, std::move(body), map_expressions(stmt.otherwise, transform)));
        break;
      default:
        result.push_back(stmt);
        result.back().value = value;
        result.back().index = index;
        for (Expr& operand : result.back().operands) operand = transform(operand);
    }
  }
  return result;
}

}  // namespace kiln::tir
