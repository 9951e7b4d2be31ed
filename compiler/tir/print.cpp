#include "compiler/expr/print.h"

#include <fmt/core.h>

#include "compiler/tir/tir.h"

namespace kiln::tir {
namespace {

class Printer {
 public:
  std::string print(const Kernel& kernel) {
    for (const Expr& size : kernel.sizes) line(0, fmt::format("size {}", declare(size)));
    constexpr const char* kScopes[] = {"input", "output", "scratch", "private", "shared"};
    for (size_t b = 0; b < kernel.buffers.size(); ++b) {
      const auto& [dtype, scope, elements, has_spare_lanes] = kernel.buffers[b];
      const std::string size = is_argument(kernel.buffers[b]) ? "" : expr_(elements);
      const char* note = has_spare_lanes ? " with spare lanes" : "";
      line(0, fmt::format("{} b{}: {}[{}]{}", kScopes[static_cast<int>(scope)], b, name_of(dtype), size, note));
    }
    const std::string task = declare(kernel.task);
    line(0, kernel.threads == 1 ? fmt::format("task {}:", task)
                                : fmt::format("task {}, thread {}:", task, declare(kernel.thread)));
    print(kernel.body, 1);
    return std::move(text_);
  }

 private:
  void line(int depth, const std::string& text) { text_ += fmt::format("{:{}}{}\n", "", 2 * depth, text); }

  // Code generators rely on a variable's range, so it is part of the text.
  std::string declare(const Expr& var) {
    return fmt::format("{} in {}..{}", expr_(var), var->range.low, var->range.high);
  }

  std::string headline(const Stmt& stmt) {
    constexpr const char* kLoops[] = {"for", "unrolled", "vector"};
    const std::string var = stmt.var.defined() ? declare(stmt.var) : "";
    const std::string place = stmt.index.defined() ? fmt::format("b{}[{}]", stmt.buffer, expr_(stmt.index)) : "";
    const std::string value = stmt.value.defined() ? expr_(stmt.value) : "";
    switch (stmt.kind) {
      case Stmt::Kind::For: return fmt::format("{} {} below {}:", kLoops[static_cast<int>(stmt.loop)], var, value);
      case Stmt::Kind::Let: return fmt::format("let {} = {}:", var, value);
      case Stmt::Kind::If: return fmt::format("if {}:", value);
      case Stmt::Kind::Store:
        return fmt::format("{} {}= {}", place, stmt.combiner ? name_of(*stmt.combiner) : "", value);
      case Stmt::Kind::Prefetch: return "prefetch " + place;
      case Stmt::Kind::AsyncCopy: return fmt::format("async {} = {} if {}", place, expr_(stmt.operands), value);
      case Stmt::Kind::AwaitCopies: return "await copies, but for the last " + value;
      case Stmt::Kind::Barrier: return "barrier";
      case Stmt::Kind::Exchange:
        return fmt::format("{} {}= that of thread ^ {}", place, name_of(*stmt.combiner), value);
      case Stmt::Kind::WideMatrixStep: return "wide_matrix_step " + expr_(stmt.operands);
      case Stmt::Kind::MatrixStep: return "matrix_step " + expr_(stmt.operands);
    }
    return "";
  }

  void print(const Block& block, int depth) {
    for (const Stmt& stmt : block) {
      line(depth, headline(stmt));
      print(stmt.body, depth + 1);
      if (!stmt.otherwise.empty()) line(depth, "else:");
      print(stmt.otherwise, depth + 1);
    }
  }

  ExprPrinter expr_{[](int64_t buffer) { return "b" + std::to_string(buffer); }};
  std::string text_;
};

}  // namespace

std::string to_string(const Kernel& kernel) { return Printer().print(kernel); }

}  // namespace kiln::tir
