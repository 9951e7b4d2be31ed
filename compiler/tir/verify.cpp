#include <algorithm>
#include <bit>
#include <unordered_set>

#include "compiler/expr/traverse.h"
#include "compiler/tir/tir.h"
#include "vm/error.h"

namespace kiln::tir {
namespace {

// Hosts may run tasks on fibers with small stacks.
constexpr int64_t kMaxPrivateBytes = 8192;

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel) : kernel_(kernel), bound_(kernel.sizes.begin(), kernel.sizes.end()) {}

  void check_kernel() {
    for (const Buffer& buffer : kernel_.buffers) {
      if (buffer.scope == Scope::Scratch) check(buffer.elements, DType::Index);
      ensure(buffer.scope != Scope::Scratch || kernel_.threads == 1, "threads have no scratch");
      ensure(buffer.scope != Scope::Shared || buffer.elements.is_const(), "a shared buffer has a fixed size");
      if (buffer.scope != Scope::Private) continue;
      ensure(buffer.elements.is_const() && buffer.elements->integer * size_of(buffer.dtype) <= kMaxPrivateBytes,
             "a private buffer is small");
    }
    bound_.insert(kernel_.task);
    bound_.insert(kernel_.thread);
    check(kernel_.body, {});
  }

 private:
  // What a statement lies within.
  struct Within {
    bool vector = false;
    bool divergence = false;  // a branch or loop that may differ between threads
  };

  bool differs_between_threads(const Expr& e) const {
    return e->has_load ||
           std::ranges::any_of(collect(e, Op::Var), [&](const Expr& var) { return per_thread_.contains(var); });
  }

  const Buffer& buffer(int64_t id) const {
    ensure(id >= 0 && id < kernel_.buffers.size(), "a buffer exists");
    return kernel_.buffers[id];
  }

  void check(const Expr& root, DType dtype) const {
    ensure(root.defined() && root.dtype() == dtype, "a statement's operands have the right types");
    kiln::visit(root, [&](const Expr& e) {
      ensure(e.op() != Op::Var || bound_.contains(e), "a variable is used only where it is bound");
      ensure(e.op() != Op::Load || (e.args().size() == 1 && buffer(e->id).dtype == e.dtype()),
             "a load is flat and has its buffer's dtype");
    });
  }

  void check_binding(const Stmt& stmt, Within within) {
    ensure(!within.vector, "a vector loop is innermost");
    check(stmt.value, DType::Index);
    const bool is_vector = stmt.loop == LoopKind::Vector;
    ensure(stmt.loop == LoopKind::Serial || stmt.var->limit.is_const(),
           "a vector or unrolled loop has a constant limit");
    ensure(!is_vector || std::has_single_bit<uint64_t>(stmt.var->limit->integer), "lanes come in powers of two");
    ensure(bound_.insert(stmt.var).second, "a variable is not bound within itself");
    const bool differs = differs_between_threads(stmt.value);
    if (differs) per_thread_.insert(stmt.var);
    check(stmt.body, {is_vector, within.divergence || (differs && stmt.kind == Stmt::Kind::For)});
    per_thread_.erase(stmt.var);
    bound_.erase(stmt.var);
  }

  void check_collective(const Stmt& stmt, Within within) const {
    ensure(!within.vector && !within.divergence, "all the threads of a task reach a barrier or exchange together");
    for (const Expr& operand : stmt.operands) check(operand, operand.dtype());
    if (stmt.kind != Stmt::Kind::Exchange) return;
    check(stmt.index, DType::Index);
    ensure(buffer(stmt.buffer).scope == Scope::Private && stmt.value.is_const() &&
               kernel_.threads % (2 * stmt.value->integer) == 0,
           "an exchange is of private values, with a thread that exists");
  }

  void check(const Block& block, Within within) {
    for (const Stmt& stmt : block) {
      switch (stmt.kind) {
        case Stmt::Kind::For:
        case Stmt::Kind::Let: check_binding(stmt, within); break;
        case Stmt::Kind::If:
          check(stmt.value, DType::Bool);
          for (const Block* side : {&stmt.body, &stmt.otherwise}) {
            check(*side, {within.vector, within.divergence || differs_between_threads(stmt.value)});
          }
          break;
        case Stmt::Kind::Store:
          ensure(buffer(stmt.buffer).scope != Scope::Input, "an input is not written");
          check(stmt.value, buffer(stmt.buffer).dtype);
          check(stmt.index, DType::Index);
          break;
        case Stmt::Kind::AsyncCopy:
          ensure(buffer(stmt.buffer).scope == Scope::Shared && !within.vector && stmt.operands.at(0).op() == Op::Load,
                 "an asynchronous copy is of memory, to a shared buffer");
          check(stmt.operands[0], buffer(stmt.buffer).dtype);
          check(stmt.index, DType::Index);
          check(stmt.value, DType::Bool);
          break;
        case Stmt::Kind::AwaitCopies:
        case Stmt::Kind::Barrier:
        case Stmt::Kind::Exchange:
        case Stmt::Kind::WideMatrixStep:
        case Stmt::Kind::MatrixStep: check_collective(stmt, within); break;
        case Stmt::Kind::Prefetch:
          ensure(is_argument(buffer(stmt.buffer)) && !within.vector, "a prefetch is of one place in an argument");
          check(stmt.index, DType::Index);
          break;
      }
    }
  }

  const Kernel& kernel_;
  std::unordered_set<Expr> bound_;
  std::unordered_set<Expr> per_thread_{kernel_.thread};
};

}  // namespace

void verify(const Kernel& kernel) { Verifier(kernel).check_kernel(); }

}  // namespace kiln::tir
