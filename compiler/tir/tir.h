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
  Shared,   // belongs to the threads of one task on a GPU
};

struct Buffer {
  DType dtype;
  Scope scope;
  Expr elements;                 // a constant for Private and Shared
  bool has_spare_lanes = false;  // what a vector loop stops short of is never used, so its stores need no mask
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
    // Starts to fill 16 aligned bytes at the Shared buffer[index]: from where the load in `operands` starts if value,
    // else with zeros. They may be touched again only after an AwaitCopies has seen the copy finish.
    AsyncCopy,
    AwaitCopies,  // ends a batch of this thread's copies, and waits until at most the latest `value` are unfinished
    // Every thread of a task must reach these together, and none of them is within a vector loop.
    Barrier,   // waits for the task's other threads, and sees what they wrote to Shared buffers
    Exchange,  // joins into the Private buffer[index] what thread `thread ^ value` has there, within one subgroup
    // Each 32 threads add a 16 x K by K x 8 product to a tile. Thread 4g + t has as `operands` four loads of its
    // Private float32 accumulators, for (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1), then loads of where the
    // t-th quarter starts of row g and row g + 8 of the left factor and of column g of the right. A quarter is 8
    // contiguous bytes. float32 factors are rounded to TF32.
    MatrixStep,
    // Each 128 threads add a 64 x 64 by 64 x N product of halves to a tile. Thread 32w + 4g + t has as `operands`, for
    // each c below N / 8, the four accumulators that MatrixStep would give it for the rows from 16w and the columns
    // from 8c. Then come loads of where the left factor's rows and the right one's columns start in Shared buffers,
    // at multiples of 1024 bytes. Each is 128 bytes, and that of number r has its 16-byte part p in place p ^ r % 8.
    WideMatrixStep,
  };

  Kind kind;
  LoopKind loop = LoopKind::Serial;
  Expr var;
  Expr value;
  int buffer = -1;
  Expr index;
  std::optional<Combiner> combiner;
  Exprs operands;
  Block body;
  Block otherwise;
};

// These give no statement where there would be nothing to do, and no loop or branch where its outcome is known.
Block loop(LoopKind kind, const Expr& var, const Expr& extent, Block body);
Block let(const Expr& var, const Expr& value, Block body);
Block branch(const Expr& condition, Block body, Block otherwise = {});
Block store(int buffer, const Expr& index, const Expr& value, std::optional<Combiner> combiner = {});
Block prefetch(int buffer, const Expr& index);
Block async_copy(int buffer, const Expr& index, const Expr& source, const Expr& condition);
Block await_copies(int64_t unfinished_batches);
Block barrier();
Block exchange(int buffer, const Expr& index, Combiner combiner, int64_t distance);
Block matrix_step(Stmt::Kind kind, Exprs operands);
void append(Block& block, Block more);

// Runs `body` once for each thread of each task. Tasks run in any order or at once; on a GPU each is a block.
struct Kernel {
  std::vector<Buffer> buffers;  // its arguments are the Input and Output ones, in this order
  Exprs sizes;                  // the variables that a launch gives values
  Expr task;                    // a variable in [0, tasks)
  Expr tasks;
  Expr thread;  // a variable in [0, threads)
  int64_t threads = 1;
  Block body;
};

inline bool is_argument(const Buffer& buffer) { return buffer.scope == Scope::Input || buffer.scope == Scope::Output; }

// Where a buffer starts when all those of its scope lie one after another, in bytes.
Expr offset_in_scope(const Kernel& kernel, size_t buffer);
Expr bytes_in_scope(const Kernel& kernel, Scope scope);

// Visits each statement before those within it.
void visit(const Block& block, const std::function<void(const Stmt&)>& visitor);
// Rebuilds a block with each of its expressions transformed.
Block map_expressions(const Block& block, const std::function<Expr(const Expr&)>& transform);

// Kernels that print the same compile to the same code.
std::string to_string(const Kernel& kernel);

// Checks types, the scopes of variables, and the limits on each kind of loop and buffer.
void verify(const Kernel& kernel);

}  // namespace kiln::tir
