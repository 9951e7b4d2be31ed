#include "vm/disk_cache.h"

#include <link.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <span>

#include "vm/digest.h"
#include "vm/error.h"
#include "vm/integer.h"
#include "vm/private_folder.h"

// The linker's name for the start of the library or program that this code is part of.
extern "C" const ElfW(Ehdr) __ehdr_start;  // NOLINT(bugprone-reserved-identifier)

namespace kiln {
namespace {

// An entry is a checksum and then the blob, in a file named by the hash of its key.
constexpr std::string_view kSuffix = ".kiln";
constexpr size_t kHashDigits = 32;

// The ledger has a byte for each block stored, so that its size tells any process when to trim without a listing.
constexpr const char* kLedger = "ledger.kiln";
constexpr int64_t kBlock = 4096;

// The notes hold the build id, which the linker hashes from all of the code.
std::string build_notes() {
  const auto* base = reinterpret_cast<const char*>(&__ehdr_start);
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(base + __ehdr_start.e_phoff), __ehdr_start.e_phnum);
  std::string notes;
  for (const auto& segment : segments) {
    if (segment.p_type == PT_NOTE) notes.append(base + segment.p_offset, segment.p_filesz);
  }
  return notes;
}

std::string hash_text(std::string_view bytes) {
  const Digest digest = Digest::of(bytes);
  return fmt::format("{:016x}{:016x}", digest.high, digest.low);
}

std::string file_name(std::string_view key) { return hash_text(build_notes().append(key)).append(kSuffix); }

// It covers the name, so an entry is no good under another.
std::string checksum(const std::string& name, std::string_view blob) { return hash_text(name + hash_text(blob)); }

// Entries, and drafts of them that a process left when it died.
std::vector<PrivateFolder::File> entries_of(const PrivateFolder& folder) {
  std::vector<PrivateFolder::File> files = folder.list();
  std::erase_if(files, [](const PrivateFolder::File& file) {
    return file.name.find_first_not_of("0123456789abcdef") != kHashDigits ||
           !file.name.substr(kHashDigits).starts_with(kSuffix);
  });
  return files;
}

void trim(const PrivateFolder& folder, int64_t most_blocks) {
  folder.remove(kLedger);
  std::vector<PrivateFolder::File> entries = entries_of(folder);
  std::ranges::sort(entries, std::greater(), &PrivateFolder::File::used_at);
  int64_t kept = 0;
  for (const PrivateFolder::File& entry : entries) {
    const int64_t blocks = div_up(entry.bytes, kBlock);
    if (kept + blocks <= most_blocks || !folder.remove(entry.name)) kept += blocks;
  }
  folder.extend(kLedger, kept);
}

}  // namespace

DiskCache::DiskCache(const std::string& folder, int64_t capacity) : capacity_(capacity) {
  // The host may change its working folder later.
  std::error_code unknown;
  if (!folder.empty()) folder_ = std::filesystem::absolute(folder, unknown);
}

std::string DiskCache::default_folder() {
  if (const char* chosen = secure_getenv("KILN_CACHE_DIR")) return chosen;
  if (const char* caches = secure_getenv("XDG_CACHE_HOME"); caches && *caches == '/')
    return fmt::format("{}/kiln", caches);
  const char* home = secure_getenv("HOME");
  return home && *home == '/' ? fmt::format("{}/.cache/kiln", home) : "";
}

int64_t DiskCache::default_capacity() {
  uint32_t megabytes = 512;
  if (const char* chosen = secure_getenv("KILN_CACHE_MEGABYTES"); chosen && *chosen) {
    const std::string_view text = chosen;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), megabytes);
    if (error != std::errc() || end != text.end())
      fail(Status::InvalidArgument, "KILN_CACHE_MEGABYTES is \"{}\": give a whole number", text);
  }
  return int64_t{megabytes} << 20;
}

std::optional<std::string> DiskCache::load(std::string_view key) const {
  if (!is_on()) return std::nullopt;
  const std::string name = file_name(key);
  const std::optional<std::string> entry = PrivateFolder(folder_).read(name, capacity_);
  if (!entry || entry->size() < kHashDigits) return std::nullopt;
  std::string blob = entry->substr(kHashDigits);
  if (!entry->starts_with(checksum(name, blob))) return std::nullopt;
  return blob;
}

void DiskCache::store(std::string_view key, std::string_view blob) const {
  const int64_t blocks = div_up(std::ssize(blob) + int64_t{kHashDigits}, kBlock);
  // Trimming leaves room, so that it is seldom needed.
  const int64_t blocks_after_trimming = capacity_ / kBlock * 3 / 4;
  if (!is_on() || blocks > blocks_after_trimming) return;

  PrivateFolder::create(folder_);
  const PrivateFolder folder(folder_);
  const std::string name = file_name(key);
  if (!folder.write(name, checksum(name, blob).append(blob))) return;
  // A ledger that is new or broken knows nothing of the entries that are there.
  const int64_t total = folder.extend(kLedger, blocks).value_or(blocks);
  if (total == blocks || total > capacity_ / kBlock) trim(folder, blocks_after_trimming);
}

DiskCache::Usage DiskCache::usage() const {
  const PrivateFolder folder(folder_);
  Usage usage{.problem = folder.problem()};
  for (const PrivateFolder::File& entry : entries_of(folder)) {
    usage.entries += 1;
    usage.bytes += entry.bytes;
  }
  return usage;
}

void DiskCache::clear() const {
  const PrivateFolder folder(folder_);
  const auto refuse = [&](const std::string& reason) {
    fail(Status::IoError, "cannot clear the cache in \"{}\": {}", folder_, reason);
  };
  if (!folder.problem().empty()) refuse(folder.problem());
  for (const PrivateFolder::File& entry : entries_of(folder)) {
    if (!folder.remove(entry.name)) refuse(std::generic_category().message(errno));
  }
  folder.remove(kLedger);
}

}  // namespace kiln
