#pragma once

#include "array.h"
#include "commands.h"

namespace kiln::cli {

// A model's inputs in its order: read from the files given, and otherwise of the given or declared shape.
class Inputs {
 public:
  enum class Missing : uint8_t { Generate, LeaveWithoutData };

  // Says on stderr what it made up.
  Inputs(const Model& model, const Options& options, Missing missing);
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;

  std::span<const kiln_tensor> tensors() const { return tensors_; }

 private:
  std::vector<Array> arrays_;
  std::vector<kiln_tensor> tensors_;
};

}  // namespace kiln::cli
