#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "compiler/expr/expr.h"

namespace kiln {

// Prints expressions. Variables are numbered in the order that it meets them, so equal structure prints the same.
class ExprPrinter {
 public:
  // Names the tensor or buffer that a Load reads.
  using Namer = std::function<std::string(int64_t id)>;

  // By default, tensor 3 is "t3".
  explicit ExprPrinter(Namer namer = {}) : namer_(std::move(namer)) {}

  // Arithmetic that is used twice is named at its first use, as in `(e0 := a + b) * e0`.
  std::string operator()(const Expr& e);
  std::string operator()(const Exprs& list);

 private:
  std::string print(const Expr& e, int outer_precedence);
  std::string print_operation(const Expr& e, int outer_precedence);
  std::string print_list(const Exprs& list);

  Namer namer_;
  std::unordered_map<Expr, std::string> variables_;
  std::unordered_map<Expr, int> use_counts_;
  std::unordered_map<Expr, std::string> shared_;
};

inline std::string to_string(const Expr& e) { return ExprPrinter()(e); }
const char* name_of(Combiner combiner);

}  // namespace kiln
