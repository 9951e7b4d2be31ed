#pragma once

#include <array>
#include <optional>
#include <vector>

#include "vm/bytecode.h"
#include "vm/tensor.h"

namespace kiln {

// A loaded model before any shape is known. Tensors pass between its regions in numbered slots: first the model's
// inputs, then its outputs, then the rest.
struct Program {
  struct Region {
    struct Input {
      int slot;
      bool decides_shape;  // so its contents are part of a plan's signature
    };
    // An input that is drawn before each call, for a random op: the system's entropy, or else the seed and the
    // number of earlier calls in this run.
    struct Key {
      int slot;
      std::optional<uint32_t> seed;

      static Array describe() { return Array::describe(DType::UInt32, std::array<int64_t, 1>{2}); }
    };
    std::vector<Input> inputs;
    std::vector<int> outputs;
    std::vector<Key> keys;
  };

  // A tensor to which each trip of a loop adds a row.
  struct Stack {
    std::string name;
    int slot;
    Array when_empty;
    bool joins = false;  // a trip gives any number of rows instead, or something shaped like `when_empty` for none
  };

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Array> weights;
  std::vector<Region> regions;
  std::vector<Stack> stacks;
  int slot_count = 0;
  Code code;

  int output_slot(size_t output) const { return static_cast<int>(inputs.size() + output); }
};

// Refuses inputs that differ from what the model declares, naming the input and what it should be.
void check_inputs(const Program& program, std::span<const Array> inputs);

}  // namespace kiln
