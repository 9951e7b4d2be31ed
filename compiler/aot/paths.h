#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/aot/sketch.h"

namespace kiln::aot {

// How far from 0 a number is covered if data or a loop decides it.
inline constexpr int64_t kMostUndeclared = 1 << 24;

// A new variable for such a number.
Expr undeclared_variable(int64_t least);

using Slots = std::vector<std::optional<Sketch>>;

// A way through a program's code so far, with the calls that may take it.
struct Path {
  // What the path had when it was last at the head of a loop.
  struct Loop {
    Slots slots;      // none until a trip has ended, as the first trip is often unlike the rest
    Exprs variables;  // those that stand for numbers that change from trip to trip
  };

  size_t next = 0;  // the instruction
  Slots slots;
  Box box;
  std::map<size_t, Loop> loops;  // by their heads

  // Equal for paths that have the same future.
  Digest identity() const;
};

// For a path that a trip has brought back to the head of a loop. Turns the numbers that change into variables, and
// returns whether the trips so far fail to stand for the next one.
bool needs_another_trip(Path& path);

// For each instruction, and for the end, which slots may be read before they are next written.
std::vector<std::vector<bool>> live_slots(const Program& program);

}  // namespace kiln::aot
