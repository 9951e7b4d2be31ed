#pragma once

#include <optional>
#include <vector>

#include "compiler/rules/gpu/gpu_rules.h"

namespace kiln::gpu {

// A contraction as a batch of matrix products.
struct ProductSize {
  int64_t batch, rows, columns, terms;
  int element_bytes;  // in shared memory
  bool on_matrix_unit;
  std::vector<int64_t> possible_chunks;  // into how many the terms can be cut, 1 included
};

struct Tile {
  int64_t rows, columns, terms;   // of a block, in one step
  int64_t own_rows, own_columns;  // of a thread or, on the matrix unit, of 32
  int64_t slices = 1;             // of a step's terms, each with threads of its own
  int64_t chunks = 1;             // of all the terms, each with blocks of its own
  int64_t in_flight = 0;          // steps whose tiles are copied ahead asynchronously

  bool is_wide = false;  // 128 threads take `own_rows` rows and all the columns in one WideMatrixStep

  // Whether the left tile stays contiguous along the terms, and is read four terms at once. That takes registers,
  // but its copy need not transpose.
  bool keeps_terms() const { return own_rows * own_columns < 64; }
};

// The tile with the least estimated time among those that the device has room for.
std::optional<Tile> best_tile(const ProductSize& size, const GpuTarget& gpu);

// Elements after each row of a tile in shared memory, which keep threads that read down a column on different banks.
int64_t row_padding(const ProductSize& size, const Tile& tile);

}  // namespace kiln::gpu
