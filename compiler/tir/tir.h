#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/expr/expr.h"

// Loop IR: what a kernel does, over flat buffers. A Load's id is a buffer, and its one operand an element offset.
namespace kiln::tir {

enum class Scope : uint8_t {
  Input,    // an argument that is only read
  Output,   // an argument that is written
  Scratch,  // belongs to one task on the CPU, and may be large
  Private,  // belongs to one thread, and is meant to become registers
};

struct Buffer {
  DType dtype;
  Scope scope;
  Expr elements;  // a constant for Private
};

enum class LoopKind : uint8_t {
  Serial,
  Unrolled,  // its variable has a constant limit; the `unroll` pass removes it
  Vector,    // innermost, and all its iterations at once: its variable's limit is the power-of-two number of lanes
};

struct Stmt;
using Block = std::vector<Stmt>;

struct Stmt {
  enum class Kind : uint8_t {
    For,    // `body` for `var` in [0, value)
    Let,    // `body` with `var` = value
    If,     // `body` if value, else `otherwise`
    Store,  // buffer[index] = value; or, with a combiner, joins value into it, from all lanes if they share the index
    Prefetch,  // buffer[index] will be read soon; the index may be out of range
  };

  Kind kind;
  LoopKind loop = LoopKind::Serial;
  Expr var;
  Expr value;
  int buffer = -1;
  Expr index;
  std::optional<Combiner> combiner;
  Block body;
  Block otherwise;
};

// These give no statement where there would be nothing to do, and no loop or branch where its outcome is known.
Block loop(LoopKind kind, const Expr& var, const Expr& extent, Block body);
Block let(const Expr& var, const Expr& value, Block body);
Block branch(const Expr& condition, Block body, Block otherwise = {});
Block store(int buffer, const Expr& index, const Expr& value, std::optional<Combiner> combiner = {});
Block prefetch(int buffer, const Expr& index);
void append(Block& block, Block more);

// Runs `body` once for each task, in any order or at once.
struct Kernel {
  std::vector<Buffer> buffers;  // its arguments are the Input and Output ones, in this order
  Exprs sizes;                  // the variables that a launch gives values
  Expr task;                    // a variable in [0, tasks)
  Expr tasks;
  Block body;
};

inline bool is_argument(const Buffer& buffer) { return buffer.scope == Scope::Input || buffer.scope == Scope::Output; }

// Where a Scratch buffer starts in a worker's scratch, in bytes. For the number of buffers, it gives the total.
Expr scratch_offset(const Kernel& kernel, size_t buffer);

// Visits each statement before those within it.
void visit(const Block& block, const std::function<void(const Stmt&)>& visitor);
// Rebuilds a block with each of its expressions transformed.
Block map_expressions(const Block& block, const std::function<Expr(const Expr&)>& transform);

// Kernels that print the same compile to the same code.
std::string to_string(const Kernel& kernel);

// Checks types, the scopes of variables, and the limits on each kind of loop and buffer.
void verify(const Kernel& kernel);

}  // namespace kiln::tir
