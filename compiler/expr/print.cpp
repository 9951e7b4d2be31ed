#include "compiler/expr/print.h"

#include <fmt/core.h>

#include "compiler/expr/traverse.h"

namespace kiln {
namespace {

struct Spelling {
  const char* text;
  int precedence = 0;  // of an infix operator; 0 for a function
};

Spelling spelling_of(Op op) {
  switch (op) {
    case Op::Mul: return {"*", 4};
    case Op::Div: return {"/", 4};
    case Op::Mod: return {"%", 4};
    case Op::Add: return {"+", 3};
    case Op::Sub: return {"-", 3};
    case Op::Eq: return {"==", 2};
    case Op::Lt: return {"<", 2};
    case Op::Le: return {"<=", 2};
    case Op::And: return {"&", 1};
    case Op::Or: return {"|", 1};
    case Op::Xor: return {"^", 1};
    case Op::Shl: return {"shl"};
    case Op::Shr: return {"shr"};
    case Op::DotBytes: return {"dot_bytes"};
    case Op::DotHalves: return {"dot_halves"};
    case Op::Checked: return {"checked"};
    case Op::Select: return {"select"};
    case Op::Min: return {"min"};
    case Op::Max: return {"max"};
    case Op::Neg: return {"neg"};
    case Op::Abs: return {"abs"};
    case Op::Fma: return {"fma"};
    case Op::Sqrt: return {"sqrt"};
    case Op::Floor: return {"floor"};
    case Op::Round: return {"round"};
    case Op::Exp: return {"exp"};
    case Op::Log: return {"log"};
    case Op::Tanh: return {"tanh"};
    case Op::Erf: return {"erf"};
    case Op::Sin: return {"sin"};
    case Op::Cos: return {"cos"};
    case Op::Pow: return {"pow"};
    case Op::Bitcast: return {"bitcast_"};
    case Op::Cast:
    case Op::Const:
    case Op::Var:
    case Op::Load: break;
  }
  return {""};
}

std::string constant_text(const Expr& e) {
  if (e.dtype() == DType::Index) return std::to_string(e->integer);
  if (e.dtype() == DType::Bool) return e.is(1) ? "true" : "false";
  if (e.dtype() == DType::Float32) return fmt::format("{}f", static_cast<float>(e->real));
  if (is_float(e.dtype())) return fmt::format("{}({})", name_of(e.dtype()), e->real);
  return fmt::format("{}({})", name_of(e.dtype()), e->integer);
}

}  // namespace

std::string ExprPrinter::operator()(const Expr& e) { return (*this)(Exprs{e}); }

std::string ExprPrinter::operator()(const Exprs& list) {
  use_counts_.clear();
  shared_.clear();
  visit(list, [&](const Expr& part) {
    for (const Expr& arg : part.args()) ++use_counts_[arg];
  });
  return print_list(list);
}

std::string ExprPrinter::print_list(const Exprs& list) {
  std::string text;
  for (const Expr& e : list) text += (text.empty() ? "" : ", ") + print(e, 0);
  return text;
}

std::string ExprPrinter::print(const Expr& e, int outer_precedence) {
  if (e.is_const()) return constant_text(e);
  if (e.op() == Op::Var) {
    const char prefix = e->limit.defined() ? 'i' : 'n';
    return variables_.try_emplace(e, prefix + std::to_string(variables_.size())).first->second;
  }
  if (use_counts_[e] < 2 || (e.dtype() == DType::Index && !e->has_load)) return print_operation(e, outer_precedence);

  const auto [entry, is_first] = shared_.try_emplace(e, "e" + std::to_string(shared_.size()));
  const std::string name = entry->second;
  return is_first ? fmt::format("({} := {})", name, print_operation(e, 0)) : name;
}

std::string ExprPrinter::print_operation(const Expr& e, int outer_precedence) {
  if (e.op() == Op::Load) {
    return fmt::format("{}[{}]", namer_ ? namer_(e->id) : "t" + std::to_string(e->id), print_list(e.args()));
  }
  const auto [text, precedence] = spelling_of(e.op());
  if (precedence == 0) {
    const bool converts = e.op() == Op::Cast || e.op() == Op::Bitcast;
    return fmt::format("{}{}({})", text, converts ? name_of(e.dtype()) : "", print_list(e.args()));
  }
  const std::string left = print(e.arg(0), precedence);
  const std::string infix = fmt::format("{} {} {}", left, text, print(e.arg(1), precedence + 1));
  return precedence < outer_precedence ? "(" + infix + ")" : infix;
}

const char* name_of(Combiner combiner) {
  switch (combiner) {
    case Combiner::Sum: return "sum";
    case Combiner::Product: return "product";
    case Combiner::Min: return "min";
    case Combiner::Max: return "max";
  }
  return "";
}

}  // namespace kiln
