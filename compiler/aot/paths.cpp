#include "compiler/aot/paths.h"

#include <algorithm>
#include <unordered_set>

#include "compiler/expr/bounds.h"
#include "vm/archive.h"

namespace kiln::aot {
namespace {

// Finds sketches that hold both those of the last trip and those of the next. Numbers that change alike share a
// variable, so a cache of keys stays as long as one of values.
class Widening {
 public:
  Widening(const Box& box, Exprs& variables) : box_(box), variables_(variables) {}

  bool found_more() const { return found_more_; }

  void widen(const Sketch& before, Sketch& after) {
    if (before.dtype != after.dtype || before.shape.size() != after.shape.size()) {
      found_more_ = true;
      return;
    }
    for (size_t d = 0; d < after.shape.size(); ++d) after.shape[d] = join(before.shape[d], after.shape[d], 0);
    if (before.elements == after.elements && after.elements && is_float(after.dtype)) return;
    if (!before.elements || !after.elements || before.elements->size() != after.elements->size() ||
        !is_integer(after.dtype)) {
      found_more_ |= before.elements.has_value();
      after.elements.reset();
      return;
    }
    for (size_t i = 0; i < after.elements->size(); ++i)
      (*after.elements)[i] = join((*before.elements)[i], (*after.elements)[i], -kMostUndeclared);
  }

 private:
  Expr join(const Expr& before, const Expr& after, int64_t floor) {
    const bool is_variable = contains(variables_, before);
    const Expr old_value = box_.narrow(before);
    const Expr new_value = box_.narrow(after);
    if (!is_variable && old_value == new_value) return before;

    Expr& joined = joined_[{before->digest, after->digest}];
    if (joined.defined()) return joined;
    const bool is_within = std::max(new_value->range.low, floor) >= before->range.low;
    if (is_variable && is_within && kept_.insert(before).second) return joined = before;

    // That a number which has grown never shrinks is a guess, which the next trip checks.
    const bool grows = !is_variable && provably_at_most(old_value, new_value);
    found_more_ = true;
    variables_.push_back(undeclared_variable(grows ? std::clamp<int64_t>(old_value->range.low, floor, 2) : floor));
    return joined = variables_.back();
  }

  const Box& box_;
  Exprs& variables_;
  std::map<std::pair<Digest, Digest>, Expr> joined_;
  std::unordered_set<Expr> kept_;
  bool found_more_ = false;
};

std::vector<bool> live_before(const Program& program, size_t at, const std::vector<std::vector<bool>>& live) {
  const auto [opcode, a, b, c] = program.code[at];
  std::vector<bool> slots = live[opcode == Opcode::Jump ? a : at + 1];
  switch (opcode) {
    case Opcode::CallRegion:
      for (const int slot : program.regions[a].outputs) slots[slot] = false;
      for (const auto& input : program.regions[a].inputs) slots[input.slot] = true;
      break;
    case Opcode::JumpUnless:
      for (size_t slot = 0; slot < slots.size(); ++slot) slots[slot] = slots[slot] || live[a][slot];
      slots[b] = true;
      break;
    case Opcode::Swap: std::vector<bool>::swap(slots[a], slots[b]); break;
    case Opcode::BeginStack: slots[program.stacks[a].slot] = false; break;
    case Opcode::Push: slots[program.stacks[a].slot] = slots[b] = true; break;
    default: break;
  }
  return slots;
}

}  // namespace

Expr undeclared_variable(int64_t least) {
  constexpr int64_t kTypical = 64;
  return symbol({least, kMostUndeclared}, kTypical);
}

Digest Path::identity() const {
  ArchiveWriter key;
  const auto add = [&](const Exprs& numbers) {
    key(numbers.size());
    for (const Expr& number : numbers) key(number->digest);
  };
  key(next, box.identity());
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if (!slots[slot]) continue;
    key(slot, slots[slot]->dtype);
    add(slots[slot]->shape);
    add(slots[slot]->elements.value_or(Exprs()));
  }
  return Digest::of(key.bytes());
}

bool needs_another_trip(Path& path) {
  Path::Loop& loop = path.loops[path.next];
  const Slots before = std::exchange(loop.slots, {});
  Widening widening(path.box, loop.variables);
  for (size_t slot = 0; slot < before.size(); ++slot) {
    if (before[slot] && path.slots[slot]) widening.widen(*before[slot], *path.slots[slot]);
  }
  loop.slots = path.slots;
  for (const Expr& variable : loop.variables) path.box.forget(variable);
  return before.empty() || widening.found_more();
}

std::vector<std::vector<bool>> live_slots(const Program& program) {
  std::vector<std::vector<bool>> live(program.code.size() + 1, std::vector<bool>(program.slot_count));
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t at = program.code.size(); at-- > 0;) {
      const std::vector<bool> slots = live_before(program, at, live);
      changed |= std::exchange(live[at], slots) != slots;
    }
  }
  return live;
}

}  // namespace kiln::aot
