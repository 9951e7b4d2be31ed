// What libkiln_rt has in place of vm/disk_cache.cpp. It compiles nothing, so its cache is always off.
#include "vm/disk_cache.h"

namespace kiln {

DiskCache::DiskCache(const std::string&, int64_t) {}
std::string DiskCache::default_folder() { return ""; }
int64_t DiskCache::default_capacity() { return 0; }

// NOLINTBEGIN(readability-convert-member-functions-to-static)
std::optional<std::string> DiskCache::load(std::string_view) const { return std::nullopt; }
void DiskCache::store(std::string_view, std::string_view) const {}
DiskCache::Usage DiskCache::usage() const { return {}; }
void DiskCache::clear() const {}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace kiln
