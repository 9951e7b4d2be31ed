#include "array_files.h"

#include <fmt/format.h>

#include "files.h"
#include "npy.h"
#include "npz.h"
#include "text.h"

namespace kiln::cli {
namespace {

auto parse_file(const std::filesystem::path& path, const auto& parse) {
  const std::string bytes = read_file(path);
  try {
    return parse(bytes);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace

Array read_array(const std::filesystem::path& path, const std::string& name) {
  return parse_file(path, [&](std::string_view bytes) {
    if (!Npz::begins(bytes)) return parse_npy(bytes);
    const Npz archive(bytes);
    return archive.read(archive.names().size() == 1 ? archive.names().front() : name);
  });
}

std::map<std::string, Array> read_arrays(const std::filesystem::path& path, const std::set<std::string>& names) {
  return parse_file(path, [&](std::string_view bytes) {
    const Npz archive(bytes);
    std::map<std::string, Array> arrays;
    for (const std::string& name : archive.names()) {
      if (names.contains(name)) {
        arrays[name] = archive.read(name);
      } else {
        fmt::print(stderr, "kiln: array \"{}\" is no input of the model, and is ignored\n", printable(name));
      }
    }
    if (!arrays.empty()) return arrays;
    throw std::runtime_error(fmt::format("no array has the name of an input: {}", fmt::join(names, ", ")));
  });
}

}  // namespace kiln::cli
