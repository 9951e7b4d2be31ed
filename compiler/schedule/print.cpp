#include "compiler/expr/print.h"

#include <fmt/core.h>

#include "compiler/schedule/schedule.h"

namespace kiln {
namespace {

std::string nest_text(const Nest& nest, ExprPrinter& print) {
  std::string text;
  int id = 0;
  for (const Expr& axis : nest.free_axes())
    text += fmt::format("  a{} = {} < {}\n", id++, print(axis), print(axis->limit));
  for (const Expr& extent : nest.ordered_extents) {
    text += fmt::format("  a{} = ordered {} < {}\n", id, print(nest.axes[id]), print(extent));
    ++id;
  }
  if (nest.reduction) {
    const auto& [combiner, axes, extents] = *nest.reduction;
    for (size_t r = 0; r < axes.size(); ++r)
      text += fmt::format("  a{} = reduce {} < {}\n", id++, print(axes[r]), print(extents[r]));
    text += fmt::format("  total[] = {} of {}\n", name_of(combiner), print(nest.term));
  }
  return text + fmt::format("  {} = {}\n", print(nest.target()), print(nest.value));
}

std::string loops_text(const Loops& loops) {
  std::string text;
  if (loops.subtotal_at) text += fmt::format(" with subtotals at a{}", *loops.subtotal_at);
  if (loops.joins_previous) text += " with the nest before";
  for (const auto& [is_split, whole, outer, inner, factor, is_even] : loops.transforms) {
    text += is_split ? fmt::format("  a{}, a{} = split a{} by {}{}\n", outer, inner, whole, is_even ? "at most " : "",
                                   factor)
                     : fmt::format("  a{} = merge a{}, a{}\n", whole, outer, inner);
  }
  constexpr const char* kBindings[] = {"", ":unrolled", ":vector", ":task", ":thread"};
  text += "  loops";
  for (const int id : loops.order)
    text += fmt::format(" a{}{}", id, kBindings[static_cast<int>(loops.axes[id].binding)]);
  if (loops.computed_at) text += fmt::format(" at a{} of nest {}", loops.computed_at->id, loops.computed_at->nest);
  for (const Staging& staging : loops.stagings) {
    text += fmt::format("\n  stage a{} x a{} at a{}", staging.rows.id, staging.columns.id, staging.at.id);
  }
  return text + (loops.matrix_tile ? "\n  on the matrix unit\n" : "\n");
}

}  // namespace

std::string to_string(const Schedule& schedule) {
  ExprPrinter print([](int64_t id) { return id == Nest::kTotal ? "total" : "t" + std::to_string(id); });
  std::string text;
  for (const auto& [id, buffer] : schedule.group().buffers) {
    text += fmt::format("t{}: {}{}[{}]", id, buffer.is_constant ? "constant " : "", name_of(buffer.dtype),
                        print(buffer.shape));
    text += fmt::format(" strides [{}] offset {}\n", print(buffer.strides.value_or(Exprs{})), print(buffer.offset));
  }
  for (int n = 0; n < schedule.group().nests.size(); ++n) {
    text += fmt::format("nest {}:\n", n) + nest_text(schedule.nest(n), print) + loops_text(schedule.loops(n));
  }
  return text;
}

}  // namespace kiln
