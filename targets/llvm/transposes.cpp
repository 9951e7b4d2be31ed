// Accesses whose lanes lie far apart, but which are neighbours of each other, go as one short vector for each lane.
// Shuffles turn those rows into columns, or back.
#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "compiler/expr/polynomial.h"
#include "compiler/expr/traverse.h"
#include "targets/llvm/emitter.h"

namespace kiln {
namespace {

using llvm::Value;
using Values = std::vector<Value*>;

int lanes_of(const Value* vector) {
  return static_cast<int>(llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements());
}

std::vector<int> picks(int count, const std::function<int(int)>& source) {
  std::vector<int> mask(count);
  for (int i = 0; i < count; ++i) mask[i] = source(i);
  return mask;
}

// Joins neighbouring vectors, of which there are a power of two, until `count` are left.
Values concatenate(llvm::IRBuilder<>& b, Values vectors, size_t count) {
  for (; vectors.size() > count; vectors.resize(vectors.size() / 2)) {
    const std::vector<int> both = picks(2 * lanes_of(vectors[0]), std::identity{});
    for (size_t i = 0; i < vectors.size() / 2; ++i)
      vectors[i] = b.CreateShuffleVector(vectors[2 * i], vectors[2 * i + 1], both);
  }
  return vectors;
}

// Of n vectors that continue each other, result i has every nth element from the ith.
Values deinterleave(llvm::IRBuilder<>& b, Values vectors) {
  const size_t half = vectors.size() / 2;
  for (size_t round = 1; round < vectors.size(); round *= 2) {
    const Values before = vectors;
    for (size_t i = 0; i < vectors.size(); ++i) {
      const auto source = [&](int lane) { return 2 * lane + (i >= half); };
      vectors[i] =
          b.CreateShuffleVector(before[i % half * 2], before[i % half * 2 + 1], picks(lanes_of(before[0]), source));
    }
  }
  return vectors;
}

Values interleave(llvm::IRBuilder<>& b, Values vectors) {
  const int lanes = lanes_of(vectors[0]);
  for (size_t round = 1; round < vectors.size(); round *= 2) {
    const Values before = vectors;
    for (size_t i = 0; i < vectors.size(); ++i) {
      const auto source = [&](int lane) { return lane % 2 * lanes + lane / 2 + (i % 2 ? lanes / 2 : 0); };
      vectors[i] = b.CreateShuffleVector(before[i / 2], before[i / 2 + vectors.size() / 2], picks(lanes, source));
    }
  }
  return vectors;
}

llvm::Constant* leading(llvm::IRBuilder<>& b, int on, int lanes) {
  std::vector<llvm::Constant*> mask;
  for (int i = 0; i < lanes; ++i) mask.push_back(b.getInt1(i < on));
  return llvm::ConstantVector::get(mask);
}

}  // namespace

// Runs of accesses at consecutive places, none longer than a vector.
std::vector<Emitter::Cluster> Emitter::find_clusters(const Exprs& accesses, int64_t least_stride) const {
  if (leading_lanes() < 2) return {};
  std::vector<std::pair<Expr, std::map<int64_t, Expr>>> by_base;
  for (const Expr& access : accesses) {
    const Expr& index = access.arg(0);
    const std::optional<Expr> stride = index->has_load ? std::nullopt : stride_of(index, lane_);
    if (!stride || (stride->is_const() && (*stride)->integer < least_stride)) continue;
    const int64_t offset = Polynomial(index).constant();
    const Expr base = kiln::load(access.dtype(), access->id, {index - offset});
    auto group = std::ranges::find(by_base, base, [](const auto& entry) { return entry.first; });
    if (group == by_base.end()) group = by_base.insert(group, {base, {}});
    group->second[offset] = index;
  }

  std::vector<Cluster> clusters;
  for (const auto& [base, members] : by_base) {
    for (const auto& [offset, index] : members) {
      if (!members.contains(offset - 1) || clusters.back().indices.size() == lanes_)
        clusters.push_back({static_cast<int>(base->id)});
      clusters.back().indices.push_back(index);
    }
  }
  std::erase_if(clusters, [](const Cluster& cluster) { return cluster.indices.size() < 2; });
  return clusters;
}

void Emitter::load_transposed(Run stores) {
  Exprs values;
  for (const tir::Stmt& stmt : stores) values.push_back(stmt.value);
  Exprs loads;
  visit(values, [&](const Expr& e) {
    if (e.op() == Op::Load) loads.push_back(e);
  });
  for (const auto& [buffer, indices] : find_clusters(loads, kWidestShuffle + 1)) {
    const DType dtype = kernel_.buffers[buffer].dtype;
    const auto width = static_cast<int>(std::bit_ceil(indices.size()));
    llvm::Type* type = llvm::FixedVectorType::get(arithmetic_.memory_type(dtype), width);
    Values rows(lanes_, llvm::Constant::getNullValue(type));
    for (int lane = 0; lane < leading_lanes(); ++lane) {
      rows[lane] = b_.CreateMaskedLoad(type, address(buffer, substitute(indices[0], {{lane_, lane}})),
                                       llvm::Align(size_of(dtype)),
                                       leading(b_, static_cast<int>(indices.size()), width), rows[lane]);
    }
    const Values columns = deinterleave(b_, concatenate(b_, std::move(rows), width));
    for (size_t i = 0; i < indices.size(); ++i)
      known_[kiln::load(dtype, buffer, {indices[i]})] = arithmetic_.from_memory(dtype, columns[i]);
  }
}

std::vector<Emitter::Cluster> Emitter::transposed_stores(Run stores) const {
  if (std::ranges::any_of(stores, [](const tir::Stmt& stmt) { return stmt.combiner.has_value(); })) return {};
  Exprs targets;
  for (const tir::Stmt& stmt : stores) targets.push_back(kiln::load(stmt.value.dtype(), stmt.buffer, {stmt.index}));
  return find_clusters(targets, 2);
}

void Emitter::store_transposed(const Cluster& cluster, Values columns) {
  const auto count = static_cast<int>(columns.size());
  const auto width = static_cast<int>(std::bit_ceil(columns.size()));
  const int lanes_on = leading_lanes().value_or(0);
  const auto write = [&](Value* vector, int lane, int elements) {
    b_.CreateMaskedStore(vector, address(cluster.buffer, substitute(cluster.indices[0], {{lane_, lane}})),
                         llvm::Align(size_of(kernel_.buffers[cluster.buffer].dtype)),
                         leading(b_, elements, lanes_of(vector)));
  };
  columns.resize(width, llvm::PoisonValue::get(columns[0]->getType()));

  // Rows that continue each other need no store each.
  if (count <= kWidestShuffle && stride_of(cluster.indices[0], lane_) == Expr(count)) {
    const auto source = [&](int i) { return i < count * lanes_ ? i % count * lanes_ + i / count : 0; };
    return write(b_.CreateShuffleVector(concatenate(b_, columns, 1)[0], picks(width * lanes_, source)), 0,
                 count * lanes_on);
  }
  const Values rows = interleave(b_, std::move(columns));
  for (int lane = 0; lane < lanes_on; ++lane) {
    const auto source = [&](int i) { return lane * width % lanes_ + i; };
    write(b_.CreateShuffleVector(rows[lane * width / lanes_], picks(width, source)), lane, count);
  }
}

}  // namespace kiln
