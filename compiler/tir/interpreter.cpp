#include "compiler/tir/interpreter.h"

#include <array>
#include <unordered_map>

#include "compiler/expr/scalar.h"
#include "vm/error.h"

namespace kiln::tir {
namespace {

class Interpreter {
 public:
  Interpreter(const Kernel& kernel, std::span<std::byte* const> arguments, std::span<const int64_t> sizes)
      : kernel_(kernel) {
    for (size_t i = 0; i < sizes.size(); ++i) bind(kernel.sizes[i], sizes[i]);
    auto argument = arguments.begin();
    for (const Buffer& buffer : kernel.buffers) {
      memories_.push_back(
          {.argument = is_argument(buffer) ? *argument++ : nullptr, .elements = index(buffer.elements)});
    }
  }

  bool run() {
    // Backwards, since no task may count on an earlier one.
    for (int64_t task = index(kernel_.tasks) - 1; task >= 0; --task) {
      for (Storage& memory : memories_) memory.local.assign(memory.argument ? 0 : memory.elements, std::nullopt);
      bind(kernel_.task, task);
      execute(kernel_.body);
    }
    return in_range_;
  }

 private:
  struct Storage {
    std::byte* argument;
    int64_t elements;
    std::vector<std::optional<Scalar>> local;
  };

  void bind(const Expr& var, int64_t value) {
    ensure(value >= var->range.low && value <= var->range.high, "a variable stays in its range");
    variables_[var->id] = value;
  }

  Storage& locate(int64_t buffer, int64_t at) {
    ensure(at >= 0 && at < memories_[buffer].elements, "an access is in bounds");
    return memories_[buffer];
  }

  Scalar read(int64_t buffer, int64_t at) {
    const Storage& memory = locate(buffer, at);
    const DType dtype = kernel_.buffers[buffer].dtype;
    if (memory.argument) return read_scalar(dtype, memory.argument + at * size_of(dtype));
    const std::optional<Scalar>& element = memory.local[at];
    if (!element) report_bug("an element is written before it is read");
    return *element;
  }

  void write(int64_t buffer, int64_t at, Scalar value) {
    Storage& memory = locate(buffer, at);
    const DType dtype = kernel_.buffers[buffer].dtype;
    if (memory.argument) return write_scalar(dtype, value, memory.argument + at * size_of(dtype));
    memory.local[at] = value;
  }

  Scalar value_of(const Expr& e, std::unordered_map<Expr, Scalar>& known) {
    if (e.is_const()) return to_scalar(e);
    if (e.op() == Op::Var) return {variables_.at(e->id)};
    if (const auto found = known.find(e); found != known.end()) return found->second;

    std::array<Scalar, 3> args;
    for (size_t i = 0; i < e.args().size(); ++i) args[i] = value_of(e.arg(i), known);
    if (e.op() == Op::Load) return known[e] = read(e->id, args[0].integer);
    if (e.op() == Op::Checked) in_range_ &= args[0].integer >= 0 && args[0].integer < args[1].integer;
    return known[e] = evaluate(e.op(), e.dtype(), e.args().back().dtype(), args);
  }

  Scalar value_of(const Expr& e) {
    std::unordered_map<Expr, Scalar> known;
    return value_of(e, known);
  }

  int64_t index(const Expr& e) { return value_of(e).integer; }

  void execute_store(const Stmt& stmt) {
    const int64_t at = index(stmt.index);
    Scalar value = value_of(stmt.value);
    if (stmt.combiner) {
      const DType dtype = stmt.value.dtype();
      value = to_scalar(combine(*stmt.combiner, to_expr(dtype, read(stmt.buffer, at)), to_expr(dtype, value)));
    }
    write(stmt.buffer, at, value);
  }

  void execute(const Block& block) {
    for (const Stmt& stmt : block) {
      switch (stmt.kind) {
        case Stmt::Kind::For:
          for (int64_t i = 0, extent = index(stmt.value); i < extent; ++i) {
            bind(stmt.var, i);
            execute(stmt.body);
          }
          break;
        case Stmt::Kind::Let:
          bind(stmt.var, index(stmt.value));
          execute(stmt.body);
          break;
        case Stmt::Kind::If: execute(index(stmt.value) ? stmt.body : stmt.otherwise); break;
        case Stmt::Kind::Store: execute_store(stmt); break;
        case Stmt::Kind::Prefetch: break;
        default: report_bug("a kernel with one thread does not synchronize");
      }
    }
  }

  const Kernel& kernel_;
  std::vector<Storage> memories_;
  std::unordered_map<int64_t, int64_t> variables_;
  bool in_range_ = true;
};

}  // namespace

bool interpret(const Kernel& kernel, std::span<std::byte* const> arguments, std::span<const int64_t> sizes) {
  return Interpreter(kernel, arguments, sizes).run();
}

}  // namespace kiln::tir
