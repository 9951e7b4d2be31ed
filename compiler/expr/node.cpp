#include "compiler/expr/node.h"

#include <algorithm>
#include <array>
#include <bit>

#include "compiler/expr/bounds.h"
#include "vm/error.h"

namespace kiln {
namespace {

Digest digest_of(const Expr::Node& node) {
  constexpr size_t kOperandsAtOnce = 4;
  const auto kind = static_cast<uint64_t>(node.op) << 8 | static_cast<uint64_t>(node.dtype);
  const auto payload = static_cast<uint64_t>(node.integer | node.id) | std::bit_cast<uint64_t>(node.real);

  std::array<Digest, 1 + kOperandsAtOnce> words{Digest{kind | node.args.size() << 16, payload}};
  size_t count = 1;
  for (const Expr& arg : node.args) {
    if (count == words.size()) {
      words[0] = Digest::of(words.data(), sizeof words);
      count = 1;
    }
    words[count++] = arg->digest;
  }
  return Digest::of(words.data(), count * sizeof(Digest));
}

}  // namespace

Expr finish_node(Expr::Node node) {
  node.digest = digest_of(node);
  if (node.dtype == DType::Index && node.op != Op::Var) node.range = range_of(node);
  node.newest_var = node.op == Op::Var ? node.id : 0;
  node.has_load = node.op == Op::Load;
  node.has_symbolic_loop = node.limit.defined() && !node.limit.is_const();
  for (const Expr& arg : node.args) {
    node.newest_var = std::max(node.newest_var, arg->newest_var);
    node.has_load |= arg->has_load;
    node.has_symbolic_loop |= arg->has_symbolic_loop;
  }
  return Expr(std::make_shared<const Expr::Node>(std::move(node)));
}

std::strong_ordering compare(const Expr& a, const Expr& b) {
  if (a == b) return std::strong_ordering::equal;
  const auto key = [](const Expr& e) {
    return std::tuple(e->newest_var, e.op(), e.dtype(), e->id, e->integer, std::bit_cast<int64_t>(e->real));
  };
  if (const auto order = key(a) <=> key(b); order != 0) return order;
  return std::lexicographical_compare_three_way(a.args().begin(), a.args().end(), b.args().begin(), b.args().end(),
                                                compare);
}

}  // namespace kiln
