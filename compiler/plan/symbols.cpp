#include "compiler/plan/symbols.h"

#include <algorithm>

#include "compiler/expr/polynomial.h"
#include "compiler/expr/traverse.h"

namespace kiln {
namespace {

// The free sizes that share a symbol: those with one name and value.
struct Dimension {
  std::string name;
  int64_t value;
  bool is_batch = false;
  std::vector<FreeSize> sizes;
};

std::string name_of(const Program& program, const Signature& signature, const FreeSize& size) {
  const auto [slot, decides_shape] = program.regions[signature.region].inputs[size.input];
  if (decides_shape || slot >= program.inputs.size()) return "";
  const auto& declared = program.inputs[slot].shape;
  return declared ? (*declared)[size.index].name : "";
}

bool is_batch(const Program& program, const Signature& signature, const FreeSize& size) {
  if (size.index != 0 || program.regions[signature.region].inputs[size.input].decides_shape) return false;
  return signature.inputs[size.input]->rank > 2 || std::ranges::count(signature.free, size.input, &FreeSize::input) > 1;
}

std::vector<Dimension> dimensions_of(const Program& program, const Signature& signature,
                                     const std::vector<Exprs>& numbers) {
  std::vector<Dimension> dimensions;
  for (const FreeSize& size : signature.free) {
    const Dimension own{name_of(program, signature, size), hint(numbers[size.input][size.index])};
    auto same = std::ranges::find_if(dimensions, [&](const Dimension& other) {
      return !own.name.empty() && other.name == own.name && other.value == own.value;
    });
    if (same == dimensions.end()) same = dimensions.insert(same, own);
    same->is_batch |= is_batch(program, signature, size);
    same->sizes.push_back(size);
  }
  return dimensions;
}

// A length that starts at 2 will not stay there, and a schedule for 2 is poor at 200, while the reverse is not true.
// All lengths grow by one round number, which keeps the differences and remainders that guards ask about.
int64_t typical_value(const Dimension& dimension, const std::vector<Dimension>& all) {
  constexpr int64_t kLong = 64;
  if (const int64_t declared = dimension.sizes.front().typical; declared > 1) return declared;
  const auto is_length = [&](const Dimension& d) {
    const auto is_same_batch = [&](const Dimension& other) {
      return other.is_batch && other.name == d.name && other.value == d.value;
    };
    return d.value > 0 && std::ranges::none_of(all, is_same_batch);
  };
  const auto is_long = [&](const Dimension& d) { return is_length(d) && d.value >= kLong; };
  return dimension.value + (is_length(dimension) && std::ranges::none_of(all, is_long) ? kLong : 0);
}

// A symbol and what it must be for `difference` to be 0, unless that would hide that it is positive.
std::optional<std::pair<Expr, Expr>> solution_of(const Expr& difference) {
  const Exprs symbols = collect(difference, Op::Var);
  for (auto symbol = symbols.rbegin(); symbol != symbols.rend(); ++symbol) {
    const std::optional<Expr> stride = stride_of(difference, *symbol);
    if (!stride || !(stride->is(1) || stride->is(-1))) continue;
    const Expr value = *symbol - difference * *stride;
    if (value.is_const() || value->range.low >= 1) return std::pair(*symbol, value);
  }
  return std::nullopt;
}

}  // namespace

Symbols::Symbols(const Program& program, const Signature& signature, Hints hints) {
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    const std::vector<int64_t> values =
        numbers_of(*signature.inputs[i], program.regions[signature.region].inputs[i].decides_shape);
    numbers_.emplace_back(values.begin(), values.end());
  }
  if (hints == Hints::None) return;

  const std::vector<Dimension> dimensions = dimensions_of(program, signature, numbers_);
  for (const Dimension& dimension : dimensions) {
    const Range range{dimension.sizes.front().least, dimension.sizes.front().most};
    if (range.low == range.high) continue;
    const int64_t value = hints == Hints::Typical ? typical_value(dimension, dimensions) : dimension.value;
    const Expr shared = symbol(range, std::clamp(value, range.low, range.high));
    for (const FreeSize& size : dimension.sizes) numbers_[size.input][size.index] = shared;
  }
}

bool Symbols::solve(const Exprs& guards) {
  Exprs differences;
  for (const Expr& guard : guards) {
    if (guard.op() == Op::Eq && guard.arg(0).dtype() == DType::Index)
      differences.push_back(guard.arg(0) - guard.arg(1));
  }
  bool solved = false;
  for (size_t d = 0; d < differences.size(); ++d) {
    const auto solution = solution_of(differences[d]);
    if (!solution) continue;
    differences = substitute(differences, {*solution});
    for (Exprs& numbers : numbers_) numbers = substitute(numbers, {*solution});
    solved = true;
  }
  return solved;
}

}  // namespace kiln
