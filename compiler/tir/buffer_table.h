#pragma once

#include <map>
#include <vector>

#include "compiler/schedule/indices.h"
#include "compiler/tir/tir.h"

namespace kiln::tir {

// The buffers of a kernel that is being lowered, and where each tensor of its group lies in them.
class BufferTable {
 public:
  explicit BufferTable(const Group& group) : group_(group) {}

  // Memory of the kernel's own: private if it is small enough for registers, else scratch.
  int add_local(DType dtype, const Expr& elements, bool has_spare_lanes = false);
  int add_shared(DType dtype, const Expr& elements) { return add({dtype, Scope::Shared, elements}); }
  // From now on the tensor is only this box of itself, in scratch or shared memory.
  void place_box(int tensor, const std::vector<Window>& box, Scope scope);

  // The buffer that holds a tensor. Any tensor without a box becomes an argument.
  int buffer_of(int tensor) { return placement(tensor).buffer; }
  // Turns each load of a tensor into a flat load of its buffer.
  Expr flatten(const Expr& e);

  const std::vector<Buffer>& buffers() const { return buffers_; }
  const std::vector<int>& arguments() const { return arguments_; }

 private:
  struct Placement {
    int buffer;
    kiln::Buffer layout;
  };

  const Placement& placement(int tensor);
  int add(Buffer buffer);

  const Group& group_;
  std::vector<Buffer> buffers_;
  std::vector<int> arguments_;
  std::map<int, Placement> placements_;
};

}  // namespace kiln::tir
