#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

// An open folder that this user owns and no other can write to. Files are reached through the descriptor that was
// checked, so swapping the path afterwards gains nothing. If the check failed, every operation fails.
class PrivateFolder {
 public:
  struct File {
    std::string name;
    int64_t bytes;
    int64_t used_at;  // nanoseconds since the epoch
  };

  explicit PrivateFolder(const std::string& path);
  ~PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;

  // Makes the folder and any above it that are missing, for this user alone.
  static void create(const std::string& path);

  // Why the folder may not be used. It is empty for one that merely does not exist.
  const std::string& problem() const { return problem_; }

  // The contents of a private regular file of at most `most_bytes`, which then counts as just used.
  std::optional<std::string> read(const std::string& name, int64_t most_bytes) const;
  // Replaces the file in one step, by way of another whose name starts with `name`.
  bool write(const std::string& name, std::string_view contents) const;
  // Adds zeros to a file, and gives its new size. Processes that do this at once lose none of each other's.
  std::optional<int64_t> extend(const std::string& name, int64_t bytes) const;
  bool remove(const std::string& name) const;
  std::vector<File> list() const;

 private:
  int descriptor_;
  std::string problem_;
};

}  // namespace kiln
