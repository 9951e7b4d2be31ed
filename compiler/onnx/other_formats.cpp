#include "compiler/onnx/other_formats.h"

#include <cstddef>

namespace kiln::onnx {
namespace {

struct Format {
  size_t offset;
  std::string_view signature;
  std::string_view description;
};

constexpr std::string_view kWebPage = "an HTML page; download the raw file and not the page that shows it";

constexpr Format kFormats[] = {
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint; unpack it or export it to ONNX"},
    {0, "\x80\x02", "a pickle, such as a PyTorch checkpoint; export it to ONNX"},
    {0, "\x1f\x8b", "a gzip archive; unpack it"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; export it to ONNX"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "{\"", "JSON text, such as a server's error message"},
    {0, "GGUF", "a GGUF file"},
    {4, "TFL3", "a TensorFlow Lite model"},
    {4, "ORTM", "a model in ONNX Runtime's own format"},
    {8, "{\"", "a safetensors file, which holds weights and no graph"},
};

}  // namespace

std::optional<std::string_view> recognize_stand_in(std::string_view file) {
  if (file.starts_with("version https://git-lfs")) return "a Git LFS pointer; \"git lfs pull\" fetches the model";
  if (file.starts_with("<!DOCTYPE html") || file.starts_with("<!doctype html")) return kWebPage;
  return std::nullopt;
}

std::optional<std::string_view> recognize_other_format(std::string_view file) {
  if (const auto stand_in = recognize_stand_in(file)) return stand_in;
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (file.starts_with(kByteOrderMark)) file.remove_prefix(kByteOrderMark.size());
  const size_t first_visible = file.find_first_not_of(" \t\r\n");
  if (first_visible != std::string_view::npos && file[first_visible] == '<') {
    return kWebPage;
  }
  for (const Format& format : kFormats) {
    if (file.size() > format.offset && file.substr(format.offset).starts_with(format.signature)) {
      return format.description;
    }
  }
  return std::nullopt;
}

}  // namespace kiln::onnx
