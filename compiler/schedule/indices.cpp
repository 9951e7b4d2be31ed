#include "compiler/schedule/indices.h"

#include <algorithm>

#include "compiler/expr/bounds.h"

namespace kiln {

Exprs derive_extents(const Loops& loops, const std::vector<Window>& windows, const TileChoices& choices) {
  Exprs extents(loops.axes.size());
  std::ranges::transform(windows, extents.begin(), &Window::extent);
  for (int t = 0; t < loops.transforms.size(); ++t) {
    const auto [is_split, whole, outer, inner, factor, is_even] = loops.transforms[t];
    if (!is_split) {
      // The extent of an empty box may be negative.
      extents[whole] = max(extents[outer], 0) * max(extents[inner], 0);
    } else if (provably_at_most(extents[whole], factor)) {
      // All the nests of a kernel have the same threads, however few of them have work.
      extents[outer] = 1;
      extents[inner] = loops.has_threads() ? Expr(factor) : extents[whole];
    } else {
      const bool is_tail = choices.contains(t) && !choices.at(t);
      extents[outer] = ceil_div(extents[whole], factor);
      extents[inner] = is_even ? even_tile(extents[whole], factor) : is_tail ? extents[whole] % factor : factor;
    }
  }
  return extents;
}

bool is_exact(const Loops::Transform& split, const Exprs& extents) {
  return extents[split.outer] * extents[split.inner] == extents[split.whole];
}

DerivedIndices derive_indices(const Loops& loops, const Exprs& extents, Exprs variables, const TileChoices& choices) {
  DerivedIndices derived{.values = std::move(variables)};
  Exprs& values = derived.values;
  for (int t = static_cast<int>(loops.transforms.size()) - 1; t >= 0; --t) {
    const auto [is_split, whole, outer, inner, factor, is_even] = loops.transforms[t];
    if (!is_split) {
      // A loop over the merged axis does not run when either extent is 0.
      const Expr divisor = max(extents[inner], 1);
      values[outer] = values[whole] / divisor;
      values[inner] = values[whole] % divisor;
      continue;
    }
    if (choices.contains(t) && !choices.at(t)) values[outer] = extents[whole] / factor;
    if (extents[outer].is(1)) values[outer] = 0;
    if (values[whole].defined()) continue;
    values[whole] = values[outer] * (is_even ? extents[inner] : Expr(factor)) + values[inner];
    if (!choices.contains(t) && !is_exact(loops.transforms[t], extents)) {
      derived.guards.push_back({extents[whole] - values[whole], loops.axes[whole].is_reduce});
    }
  }
  return derived;
}

std::vector<int> loops_under(const Loops& loops, int axis) {
  std::vector<int> found{axis};
  const auto replace = [&](int from, std::initializer_list<int> to) {
    if (std::erase(found, from) > 0) found.insert(found.end(), to);
  };
  for (const auto [is_split, whole, outer, inner, factor, is_even] : loops.transforms) {
    if (is_split) {
      replace(whole, {outer, inner});
    } else {
      replace(outer, {whole});
      replace(inner, {whole});
    }
  }
  return found;
}

}  // namespace kiln
