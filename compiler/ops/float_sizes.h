#pragma once

#include <optional>

#include "compiler/te/stages.h"

// Exporters compute sizes in floats, as in ceil(n / 2.0) or n * 0.6, and a plan cannot: it would serve only one n.
// These functions find Index arithmetic that gives the same value under guards that most sizes pass.
namespace kiln::ops {

// An expression of sizes, with all that can be moved from floats to Indices moved.
Expr with_exact_sizes(Stages& stages, const Expr& e);

// The value of a float expression of sizes, if it is sure to be a whole number.
std::optional<Expr> whole_number(Stages& stages, const Expr& real);

}  // namespace kiln::ops
