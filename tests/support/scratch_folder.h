#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kiln::test {

// A new, empty folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  // Makes or overwrites a file, along with the folders above it, and returns its path.
  std::string write(const std::filesystem::path& name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace kiln::test
