#include "compiler/onnx/external_data.h"

#include <charconv>

#include "compiler/onnx/context.h"
#include "compiler/onnx/file.h"
#include "compiler/onnx/message.h"
#include "compiler/onnx/schema.h"

namespace kiln::onnx {
namespace {

struct Place {
  std::string_view location;
  size_t offset = 0;
  std::optional<size_t> length;
};

size_t parse_byte_count(std::string_view key, std::string_view text) {
  size_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end()) {
    fail(Status::InvalidModel, "the {} of its external data is \"{}\", which is not a number of bytes", key, text);
  }
  return count;
}

Place read_place(std::span<const std::string_view> entries) {
  Place place;
  for (const std::string_view bytes : entries) {
    const Message<EntryField> entry(bytes);
    const std::string_view key = entry.bytes(EntryField::Key);
    const std::string_view value = entry.bytes(EntryField::Value);
    if (key == "location") place.location = value;
    if (key == "offset") place.offset = parse_byte_count(key, value);
    if (key == "length") place.length = parse_byte_count(key, value);
  }
  return place;
}

// The test is lexical, because model caches link each file of a folder to a blob that lies elsewhere.
std::filesystem::path path_inside(const std::filesystem::path& folder, std::string_view location) {
  if (location.empty() || location.find('\0') != std::string_view::npos) {
    fail(Status::InvalidModel, "the location of its external data is not a file name");
  }
  const std::filesystem::path relative = std::filesystem::path(location).lexically_normal();
  if (relative.has_root_path() || *relative.begin() == "..") {
    fail(Status::InvalidModel, "external data \"{}\" lies outside the model's folder", location);
  }
  return folder / relative;
}

}  // namespace

Memory read_external_data(std::span<const std::string_view> entries, size_t size,
                          const std::optional<std::filesystem::path>& folder) {
  const Place place = read_place(entries);
  if (!folder) {
    fail(Status::Unsupported, "its data is in the external file \"{}\": load the model from its path, not from memory",
         place.location);
  }
  if (place.length.value_or(size) != size) {
    fail(Status::InvalidModel, "its shape needs {} bytes, but its external data has {}", size, *place.length);
  }
  const std::filesystem::path path = path_inside(*folder, place.location);
  return reading("external data", path.native(), [&] {
    const size_t available = size_of_file(path);
    if (place.offset > available || size > available - place.offset) {
      fail(Status::InvalidModel, "the file is truncated: it has {} bytes, and the tensor needs {} from offset {}",
           available, size, place.offset);
    }
    return read_file(path, place.offset, size);
  });
}

}  // namespace kiln::onnx
