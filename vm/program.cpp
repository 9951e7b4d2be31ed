#include "vm/program.h"

#include <fmt/format.h>

#include "vm/error.h"

namespace kiln {
namespace {

std::string declaration_text(const Port& port) {
  const char* dtype = port.dtype ? name_of(*port.dtype) : "?";
  if (!port.shape) return dtype;
  std::vector<std::string> dims;
  for (const Port::Dim& dim : *port.shape) {
    dims.push_back(dim.size >= 0 ? std::to_string(dim.size) : dim.name.empty() ? "?" : dim.name);
  }
  return fmt::format("{}[{}]", dtype, fmt::join(dims, ", "));
}

[[noreturn]] void refuse(const Port& port, const Array& input, const std::string& what) {
  fail(Status::InvalidArgument, "input \"{}\" has the wrong {}: it is {}, and the model takes {}", port.name, what,
       type_text(input.dtype, input.shape()), declaration_text(port));
}

}  // namespace

void check_inputs(const Program& program, std::span<const Array> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = program.inputs[i];
    const Array& input = inputs[i];
    if (port.dtype != input.dtype) refuse(port, input, "dtype");
    if (!port.shape) continue;
    if (port.shape->size() != input.rank) refuse(port, input, "rank");
    for (int d = 0; d < input.rank; ++d) {
      const Port::Dim& dim = (*port.shape)[d];
      const int64_t size = input.dims[d];
      if (dim.size >= 0 && dim.size != size) refuse(port, input, fmt::format("size along axis {}", d));
      if (size < dim.least || size > dim.most)
        refuse(port, input, fmt::format("size along axis {}, which must be from {} to {}", d, dim.least, dim.most));
    }
  }
}

}  // namespace kiln
