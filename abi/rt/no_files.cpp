// What libkiln_rt has in place of vm/disk_cache.cpp and vm/snapshot.cpp: it has no cache, and maps no model files.
#include "vm/disk_cache.h"
#include "vm/snapshot.h"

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

void page_out(const Array&) {}

}  // namespace kiln
