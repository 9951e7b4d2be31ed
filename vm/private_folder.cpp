#include "vm/private_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <memory>
#include <system_error>

namespace kiln {
namespace {

// A file of the folder, open until the end of the scope. It never follows a link, nor waits for a pipe's other end.
class OpenFile {
 public:
  OpenFile(int folder, const std::string& name, int flags)
      : descriptor_(openat(folder, name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR)) {}
  ~OpenFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  int descriptor() const { return descriptor_; }

  std::optional<int64_t> size_if_private() const;

  // A write that starts past the process's limit on file size would raise a signal in the host.
  bool append(std::string_view bytes) const {
    const std::optional<int64_t> size = size_if_private();
    rlimit limit{};
    return size && getrlimit(RLIMIT_FSIZE, &limit) == 0 && *size + bytes.size() <= limit.rlim_cur &&
           write(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes);
  }

 private:
  int descriptor_;
};

const char* lack_of_privacy(const struct stat& status) {
  if (status.st_uid != geteuid()) return "it belongs to another user";
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 ? "other users may write to it" : nullptr;
}

std::optional<int64_t> OpenFile::size_if_private() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode) || lack_of_privacy(status)) return std::nullopt;
  return status.st_size;
}

}  // namespace

PrivateFolder::PrivateFolder(const std::string& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  struct stat status{};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) {
    if (errno != ENOENT) problem_ = std::generic_category().message(errno);
  } else if (const char* lack = lack_of_privacy(status)) {
    problem_ = lack;
  }
  if (descriptor_ < 0 || problem_.empty()) return;
  close(descriptor_);
  descriptor_ = -1;
}

PrivateFolder::~PrivateFolder() {
  if (descriptor_ >= 0) close(descriptor_);
}

void PrivateFolder::create(const std::string& path) {
  std::filesystem::path above;
  for (const std::filesystem::path& part : std::filesystem::path(path)) mkdir((above /= part).c_str(), S_IRWXU);
}

std::optional<std::string> PrivateFolder::read(const std::string& name, int64_t most_bytes) const {
  const OpenFile file(descriptor_, name, O_RDONLY);
  const std::optional<int64_t> size = file.size_if_private();
  if (!size || *size > most_bytes) return std::nullopt;
  std::string contents(*size, '\0');
  if (::read(file.descriptor(), contents.data(), contents.size()) != *size) return std::nullopt;
  futimens(file.descriptor(), nullptr);
  return contents;
}

bool PrivateFolder::write(const std::string& name, std::string_view contents) const {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  const std::string draft = fmt::format("{}.{}.{}", name, gettid(), now);
  const OpenFile file(descriptor_, draft, O_WRONLY | O_CREAT | O_EXCL);
  if (file.descriptor() < 0) return false;
  if (file.append(contents) && renameat(descriptor_, draft.c_str(), descriptor_, name.c_str()) == 0) return true;
  remove(draft);
  return false;
}

std::optional<int64_t> PrivateFolder::extend(const std::string& name, int64_t bytes) const {
  const OpenFile file(descriptor_, name, O_WRONLY | O_CREAT | O_APPEND);
  return file.append(std::string(bytes, '\0')) ? file.size_if_private() : std::nullopt;
}

bool PrivateFolder::remove(const std::string& name) const {
  return unlinkat(descriptor_, name.c_str(), 0) == 0 || errno == ENOENT;
}

std::vector<PrivateFolder::File> PrivateFolder::list() const {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(openat(descriptor_, ".", O_RDONLY | O_CLOEXEC)), closedir);
  std::vector<File> files;
  while (const dirent* entry = stream ? readdir(stream.get()) : nullptr) {
    struct stat status{};
    if (fstatat(descriptor_, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 || S_ISDIR(status.st_mode)) continue;
    files.push_back({entry->d_name, status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec});
  }
  return files;
}

}  // namespace kiln
