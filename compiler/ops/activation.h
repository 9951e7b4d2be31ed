#pragma once

#include "compiler/expr/expr.h"

// The activations that recurrent ops can also name.
namespace kiln::ops {

Expr relu(const Expr& x);
Expr sigmoid(const Expr& x);
Expr softplus(const Expr& x);
Expr softsign(const Expr& x);
Expr elu(const Expr& x, double alpha);
Expr leaky_relu(const Expr& x, double alpha);
Expr thresholded_relu(const Expr& x, double alpha);
Expr hard_sigmoid(const Expr& x, double alpha, double beta);

}  // namespace kiln::ops
