#pragma once

#include <optional>
#include <string_view>

namespace kiln::onnx {

// What a file that is no ONNX model seems to be instead, such as "a Git LFS pointer".
std::optional<std::string_view> recognize_other_format(std::string_view file);
// The same for only what a failed download leaves, by signatures too long to turn up in raw weights.
std::optional<std::string_view> recognize_stand_in(std::string_view file);

}  // namespace kiln::onnx
