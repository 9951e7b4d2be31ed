#pragma once

#include "compiler/tir/buffer_table.h"

namespace kiln::tir {

// How many iterations the loops with this binding have together.
Expr count_iterations(const Loops& loops, const std::vector<Window>& windows, Binding binding);

// The loops of one nest over these windows, with the producers computed in them. `task` numbers its tasks from 0.
Block lower_nest(const Schedule& schedule, int nest, const std::vector<Window>& windows, const Expr& task,
                 BufferTable& table);

}  // namespace kiln::tir
