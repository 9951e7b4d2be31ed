#pragma once

#include <map>

#include "compiler/plan/backend.h"
#include "tests/compiler/numbers.h"

// Groups of nests made by hand, and run without a plan. Each symbol has the value of its hint.
namespace kiln::test {

class GroupBuilder {
 public:
  // A load of a new input that is just large enough for these indices.
  Expr input(DType dtype, const Indices& at);
  // Gives the nest a new output with a dimension for each of its axes, nested in `order` or else row-major.
  int add(Nest nest, const std::vector<int>& order = {});

  // With several nests, it is a chain.
  const Group& group() const { return group_; }

 private:
  int add_buffer(DType dtype, const Shape& shape, const Exprs& strides);

  Group group_;
};

// A shape that holds every value of these indices.
Shape shape_for(const Indices& at);
// The nest that only reduces `term`. Without `extents`, each reduce axis runs to its limit.
Nest reducing_nest(Exprs axes, Combiner combiner, const Exprs& over, const Expr& term, Exprs extents = {});

// The memory of each buffer, flat.
using Contents = std::map<int, Array>;

// Small integers in every buffer that no nest writes.
Contents make_inputs(const Group& group);

// Runs the preludes and then the kernel: in the interpreter, or compiled if a CPU backend is given. Returns `contents`
// with what they wrote, into memory that was poisoned first.
Contents run(const Schedule& schedule, Contents contents, const Backend* cpu = nullptr);
// One nest at a time.
Contents run_unscheduled(const Group& group, Contents contents);

}  // namespace kiln::test
