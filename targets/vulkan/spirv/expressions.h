#pragma once

#include <unordered_map>

#include "targets/vulkan/spirv/buffers.h"
#include "targets/vulkan/spirv/floats.h"
#include "targets/vulkan/spirv/indices.h"

namespace kiln::spirv {

// Emits expressions, each once for as long as its value is at hand and still true.
class Expressions {
 public:
  // `zero` is a word that is 0, though the driver cannot tell.
  Expressions(Value zero, const tir::Kernel& kernel, const vulkan::Description& device, int64_t spare_shared_bytes);

  Buffers& buffers() { return buffers_; }

  Value value(const Expr& e);
  // An Index that is known to fit, as an Int32.
  Value position(const Expr& index) { return resize(DType::Int32, value(index)); }
  // Gives a variable its value.
  void define(const Expr& e, Value value);
  // Reads a run at once, so that loads of its elements cost nothing more.
  void load_run(DType dtype, int buffer, const Expr& first, int64_t count);
  // Forgets what was read from a buffer that has changed.
  void forget_loads(int buffer);
  void forget_loads();

  // Runs `emit` for code that may be skipped or repeated, or that binds a variable: what it computes stays inside.
  void in_scope(const std::function<void()>& emit);

 private:
  using Known = std::unordered_map<Expr, Value>;

  void find_quads(const tir::Kernel& kernel);
  Known& table_for(const Expr& e);
  Value compute_load(const Expr& e);
  Value compute(const Expr& e);
  Value compute_checked(Value index, Value size);
  Value disguised(Value x) const;
  std::vector<Value> operands(const Expr& e);

  Module& module_;
  Value zero_;
  Floats floats_;
  IndexWidths widths_;
  Buffers buffers_;
  std::unordered_map<Expr, Expr> quads_;  // for a load that is one of four neighbours, where they start

  Known pure_;                // expressions without loads
  Exprs pure_order_;          // the same, the latest last
  std::vector<Known> loads_;  // for each buffer, loads at addresses without loads
  Known derived_;             // the rest
};

}  // namespace kiln::spirv
