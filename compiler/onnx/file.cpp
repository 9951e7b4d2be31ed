#include "compiler/onnx/file.h"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "vm/error.h"
#include "vm/snapshot.h"

namespace kiln::onnx {
namespace {

[[noreturn]] void fail_to_read(const std::string& reason) { fail(Status::IoError, "cannot read the file: {}", reason); }

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

File open_file(const std::filesystem::path& path) {
  File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) fail_to_read(std::generic_category().message(errno));
  return file;
}

}  // namespace

size_t size_of_file(const std::filesystem::path& path) {
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) fail_to_read("it is not a regular file");
  if (error) fail_to_read(error.message());
  return size;
}

Memory map_file(const std::filesystem::path& path, size_t size) {
  const File file = open_file(path);
  Memory data = map_in_place(fileno(file.get()), size);
  if (!data) fail_to_read(std::generic_category().message(errno));
  return data;
}

Memory read_file(const std::filesystem::path& path, size_t size, const Allocator& allocator) {
  const File file = open_file(path);
  if (Memory snapshot = size >= kWorthMapping ? map_snapshot(fileno(file.get()), size) : nullptr) return snapshot;
  Memory data = allocator.allocate(size);
  if (std::fread(data.get(), 1, size, file.get()) != size) {
    fail_to_read(std::feof(file.get()) ? "it shrank while being read" : std::generic_category().message(errno));
  }
  return data;
}

}  // namespace kiln::onnx
