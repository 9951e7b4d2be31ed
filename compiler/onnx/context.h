#pragma once

#include <string_view>

#include "vm/error.h"

namespace kiln::onnx {

// Calls `read`, and starts the message of any error that it raises with the thing being read: `tensor "w": ...`.
template <class Read>
auto reading(std::string_view kind, std::string_view name, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail(error.status(), "{} \"{}\": {}", kind, name, error.what());
  }
}

}  // namespace kiln::onnx
