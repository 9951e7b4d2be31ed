#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kiln {

// Blobs by key, in a folder that threads and processes share. An entry serves only the build of kiln that wrote it,
// so a key names just the rest: the kind of blob, the target, and whatever else the blob depends on.
//
// Entries hold executable code, so a folder or file that another user could have written is never used. That, like
// every other fault, makes `load` miss and `store` do nothing.
class DiskCache {
 public:
  struct Usage {
    int64_t entries = 0;
    int64_t bytes = 0;
    std::string problem;  // why the folder is not used, or empty
  };

  // Without a folder the cache is off. The folder is made by the first store.
  DiskCache() = default;
  DiskCache(const std::string& folder, int64_t capacity);

  // KILN_CACHE_DIR, or else kiln's place in the user's cache folder.
  static std::string default_folder();
  // KILN_CACHE_MEGABYTES, or else 512 MiB.
  static int64_t default_capacity();

  bool is_on() const { return !folder_.empty(); }
  const std::string& folder() const { return folder_; }
  int64_t capacity() const { return capacity_; }

  std::optional<std::string> load(std::string_view key) const;
  // Readers see the whole blob or none. Past the capacity, the entries used longest ago go.
  void store(std::string_view key, std::string_view blob) const;

  Usage usage() const;
  // Removes the cache's own files and no others. Unlike the rest, it reports a failure.
  void clear() const;

 private:
  std::string folder_;
  int64_t capacity_ = 0;
};

}  // namespace kiln
