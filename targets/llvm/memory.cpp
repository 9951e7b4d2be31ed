// How the Emitter's lanes reach memory: by their stride, as one value, one vector, a few vectors, or one by one.
#include <bit>
#include <numeric>

#include "compiler/expr/polynomial.h"
#include "compiler/expr/traverse.h"
#include "targets/llvm/emitter.h"
#include "vm/memory.h"

namespace kiln {

using llvm::Value;

struct Emitter::Place {
  int buffer;
  Expr index;
  Expr first;                     // the index of lane 0
  std::optional<int64_t> stride;  // from lane to lane, if it is a constant
  llvm::Type* element;
  llvm::Align element_alignment;
  llvm::Align first_alignment;
  bool is_private;  // so that it is safe to touch the lanes that are masked off
};

Emitter::Place Emitter::locate(int buffer, const Expr& index) {
  const auto& [dtype, scope, elements, has_spare_lanes] = kernel_.buffers[buffer];
  Place place{buffer, index, index, 0, arithmetic_.memory_type(dtype), llvm::Align(size_of(dtype))};
  if (lane_.defined() && uses(index, lane_)) {
    const std::optional<Expr> stride = stride_of(index, lane_);
    place.stride = stride ? stride->as_int() : std::nullopt;
    if (place.stride) place.first = index - lane_ * *place.stride;
  }
  place.is_private = scope == tir::Scope::Private;

  place.first_alignment = alignment_of(buffer, place.first);
  return place;
}

llvm::Align Emitter::alignment_of(int buffer, const Expr& index) const {
  const int size = size_of(kernel_.buffers[buffer].dtype);
  int64_t alignment = tir::is_argument(kernel_.buffers[buffer]) ? options_.argument_alignment : kAlignment;
  const Polynomial sum(index);
  for (const Polynomial::Term& term : sum.terms()) alignment = std::gcd(alignment, term.coefficient % alignment * size);
  return llvm::Align(std::max<int64_t>(alignment, size));
}

// The constant part comes last, so that the copies of an unrolled access share one base register.
Value* Emitter::address(int buffer, const Expr& index) {
  llvm::Type* element = arithmetic_.memory_type(kernel_.buffers[buffer].dtype);
  const int64_t offset = Polynomial(index).constant();
  Value* base = b_.CreateGEP(element, pointers_[buffer], value(index - offset));
  return offset == 0 ? base : b_.CreateGEP(element, base, b_.getInt64(offset));
}

Value* Emitter::lane_addresses(const Place& place) {
  // Only the part that differs between the lanes needs a vector.
  Polynomial common;
  const Polynomial whole(place.index);
  for (const Polynomial::Term& term : whole.terms()) {
    if (std::ranges::none_of(term.atoms, [&](const Expr& atom) { return uses(atom, lane_); })) common.add(term);
  }
  return b_.CreateGEP(place.element, address(place.buffer, common.expr()), value((whole - common).expr()));
}

// How many lanes are on, if they are the first ones and it is known now.
std::optional<int> Emitter::leading_lanes() const {
  const auto* mask = llvm::dyn_cast<llvm::Constant>(mask_);
  if (!mask) return std::nullopt;
  int count = 0;
  for (int lane = 0; lane < lanes_; ++lane) {
    if (mask->getAggregateElement(lane)->isOneValue() && count++ != lane) return std::nullopt;
  }
  return count;
}

Value* Emitter::load_strided(const Place& place, int64_t stride, int count) {
  if (stride < 2 || stride > kWidestShuffle) {
    // This beats a gather instruction on most processors.
    Value* lanes = llvm::Constant::getNullValue(llvm::FixedVectorType::get(place.element, lanes_));
    for (int lane = 0; lane < count; ++lane) {
      Value* from = address(place.buffer, place.first + lane * stride);
      lanes = b_.CreateInsertElement(lanes, b_.CreateAlignedLoad(place.element, from, place.element_alignment), lane);
    }
    return lanes;
  }
  const auto width = static_cast<int>(std::bit_ceil<uint64_t>(lanes_ * stride));
  std::vector<llvm::Constant*> wanted;
  for (int i = 0; i < width; ++i) wanted.push_back(b_.getInt1(i <= (count - 1) * stride));
  Value* span =
      b_.CreateMaskedLoad(llvm::FixedVectorType::get(place.element, width), address(place.buffer, place.first),
                          place.first_alignment, llvm::ConstantVector::get(wanted));
  std::vector<int> picks;
  for (int lane = 0; lane < lanes_; ++lane) picks.push_back(lane < count ? static_cast<int>(lane * stride) : 0);
  return b_.CreateShuffleVector(span, picks);
}

Value* Emitter::load(int buffer, const Expr& index) {
  return arithmetic_.from_memory(kernel_.buffers[buffer].dtype, load_bits(buffer, index));
}

void Emitter::store(int buffer, const Expr& index, Value* value) {
  store_bits(buffer, index, arithmetic_.to_memory(kernel_.buffers[buffer].dtype, value));
}

Value* Emitter::load_bits(int buffer, const Expr& index) {
  const Place place = locate(buffer, index);
  llvm::Type* type = place.stride == 0 ? place.element : llvm::FixedVectorType::get(place.element, lanes_);
  // Lanes that are off hold zeros, which are never slow to compute with.
  Value* zeros = llvm::Constant::getNullValue(type);

  Value* result = nullptr;
  if (place.stride == 0 || (place.stride == 1 && (place.is_private || leading_lanes() == lanes_))) {
    llvm::LoadInst* plain = b_.CreateAlignedLoad(type, address(buffer, place.first), place.first_alignment);
    if (kernel_.buffers[buffer].scope == tir::Scope::Input) {
      plain->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(b_.getContext(), {}));
    }
    result = plain;
  } else if (place.stride == 1) {
    result = b_.CreateMaskedLoad(type, address(buffer, place.first), place.first_alignment, mask_, zeros);
  } else if (const std::optional<int> count = leading_lanes(); count && place.stride) {
    result = load_strided(place, *place.stride, *count);
  } else {
    result = b_.CreateMaskedGather(type, lane_addresses(place), place.element_alignment, mask_, zeros);
  }
  return result;
}

void Emitter::store_bits(int buffer, const Expr& index, Value* value) {
  const Place place = locate(buffer, index);

  if (place.stride != 0) value = widen(value);

  if (place.stride == 0 ||
      (place.stride == 1 && (kernel_.buffers[buffer].has_spare_lanes || leading_lanes() == lanes_))) {
    b_.CreateAlignedStore(value, address(buffer, place.first), place.first_alignment);
  } else if (place.stride == 1 && place.is_private) {
    Value* to = address(buffer, place.first);
    Value* old = b_.CreateAlignedLoad(value->getType(), to, place.first_alignment);
    b_.CreateAlignedStore(b_.CreateSelect(mask_, value, old), to, place.first_alignment);
  } else if (place.stride == 1) {
    b_.CreateMaskedStore(value, address(buffer, place.first), place.first_alignment, mask_);
  } else if (const std::optional<int> count = leading_lanes(); count && place.stride) {
    for (int lane = 0; lane < *count; ++lane) {
      Value* to = address(buffer, place.first + lane * *place.stride);
      b_.CreateAlignedStore(b_.CreateExtractElement(value, lane), to, place.element_alignment);
    }
  } else {
    b_.CreateMaskedScatter(value, lane_addresses(place), place.element_alignment, mask_);
  }
}

}  // namespace kiln
