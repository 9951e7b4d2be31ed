#include "files.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <set>
#include <system_error>

#include "text.h"

namespace kiln::cli {
namespace {

[[noreturn]] void fail(const std::string& action, const std::filesystem::path& path) {
  const std::error_code cause(errno, std::generic_category());
  throw std::system_error(cause, "cannot " + action + " " + path.string());
}

std::string harmless_stem(std::string_view name) {
  constexpr size_t kLongest = 200;  // leaves room for a number and an extension in a file name's 255 bytes
  const auto is_punctuation = [](unsigned char c) { return c == ' ' || (std::ispunct(c) && c != '.' && c != '-'); };

  // The second pass escapes a character that the cut has split.
  std::string stem = printable(printable(name).substr(0, kLongest));
  std::ranges::replace_if(stem, is_punctuation, '_');
  if (stem.empty() || stem.front() == '.' || stem.front() == '-') stem.insert(0, "_");
  return stem;
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string contents;
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) contents.append(block.data(), file.gcount());
  if (!file.eof()) fail("read", path);
  return contents;
}

void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  for (const std::string_view part : parts) file << part;
  file.close();
  if (!file) fail("write", path);
}

std::vector<std::string> file_stems(const std::vector<std::string>& names) {
  const std::set<std::string> reserved(names.begin(), names.end());
  std::set<std::string> used;
  std::vector<std::string> stems;
  for (const std::string& name : names) {
    const std::string base = harmless_stem(name);
    std::string stem = base;
    for (int number = 2; used.contains(stem) || (stem != name && reserved.contains(stem)); ++number) {
      stem = base + "_" + std::to_string(number);
    }
    used.insert(stem);
    stems.push_back(stem);
  }
  return stems;
}

}  // namespace kiln::cli
