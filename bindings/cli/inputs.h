#pragma once

#include <map>

#include "array.h"
#include "commands.h"

namespace kiln::cli {

using NamedSizes = std::map<std::string, int64_t>;

// The model's name for a size or, if it has none, INPUT:AXIS.
std::string size_name(const kiln_value_info& info, int axis);

// A model's inputs in its order: read from the files given, and otherwise of the given or declared shape.
class Inputs {
 public:
  enum class Missing : uint8_t { Generate, LeaveWithoutData };

  // Says on stderr what it made up. `sizes` has values for free sizes.
  Inputs(const Model& model, const Options& options, Missing missing, NamedSizes sizes = {});
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;

  std::span<const kiln_tensor> tensors() const { return tensors_; }

 private:
  std::vector<Array> arrays_;
  std::vector<kiln_tensor> tensors_;
};

}  // namespace kiln::cli
