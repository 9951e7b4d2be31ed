#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "vm/error.h"

// Plain data as bytes, on the 64-bit little-endian machines that kiln runs on. A struct with padding or pointers takes
// part through a function `fields(archive, value)` that passes its members to the archive, and so serves both for
// writing and for reading.
namespace kiln {

template <class T>
concept Flat = std::is_arithmetic_v<T> || (std::has_unique_object_representations_v<T> && !std::is_pointer_v<T>);

class ArchiveWriter {
 public:
  template <class... Values>
  void operator()(const Values&... values) {
    (write(values), ...);
  }
  const std::string& bytes() const { return bytes_; }

 private:
  template <class T>
  void write(const T& value) {
    if constexpr (requires { value.size(); }) {
      write(value.size());
      for (const auto& element : value) write(element);
    } else if constexpr (requires { value.has_value(); }) {
      write(value.has_value());
      if (value) write(*value);
    } else if constexpr (Flat<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      fields(*this, const_cast<T&>(value));
    }
  }

  std::string bytes_;
};

// Fails on bytes that end too soon, and never reads past them.
class ArchiveReader {
 public:
  explicit ArchiveReader(std::string_view bytes) : rest_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (read(values), ...);
  }

 private:
  template <class T>
  void read(T& value) {
    if constexpr (requires { value.resize(0); }) {
      size_t count = 0;
      read(count);
      ensure(count <= rest_.size(), "an archive holds its elements");
      value.resize(count);
      for (auto& element : value) read(element);
    } else if constexpr (requires { value.emplace(); }) {
      uint8_t is_there = 0;
      read(is_there);
      if (is_there != 0) read(value.emplace());
    } else if constexpr (std::is_same_v<T, bool>) {
      uint8_t byte = 0;
      read(byte);
      value = byte != 0;
    } else if constexpr (Flat<T>) {
      ensure(sizeof value <= rest_.size(), "an archive is whole");
      rest_.remove_prefix(rest_.copy(reinterpret_cast<char*>(&value), sizeof value));
    } else {
      fields(*this, value);
    }
  }

  std::string_view rest_;
};

template <class T>
std::string to_archive(const T& value) {
  ArchiveWriter archive;
  archive(value);
  return archive.bytes();
}

template <class T>
T from_archive(std::string_view bytes) {
  T value{};
  ArchiveReader{bytes}(value);
  return value;
}

}  // namespace kiln
