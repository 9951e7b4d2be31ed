#pragma once

#include <string_view>

#include "vm/tensor.h"

namespace kiln::onnx {

// Each takes a ValueInfoProto. An input must be a tensor that declares its dtype; an output may declare nothing.
std::string_view read_port_name(std::string_view bytes);
// Such as "x: float32[batch, 3, ?]", whether or not kiln has the type.
std::string read_port_text(std::string_view bytes);
void require_tensor(std::string_view role, std::string_view bytes);
Port read_input_port(std::string_view bytes);
Port read_output_port(std::string_view bytes);

}  // namespace kiln::onnx
