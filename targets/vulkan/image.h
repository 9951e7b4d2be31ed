#pragma once

#include <cstdint>
#include <string>

namespace kiln::vulkan {

// A compiled kernel.
//
// A SPIR-V module has one entry, "main". Set 0 binds the launch's buffers in order, and then, if it checks ranges, a
// word into which it stores 1 on meeting an index out of range. Its push constants are 32-bit integers: the number of
// tasks, then the launch's sizes. Task t is the workgroup (t % width, t / width), for any width that it is given.
struct Image {
  static constexpr char kRead = 'r';
  static constexpr char kWritten = 'w';

  struct Header {
    int32_t is_fallback = 0;  // so that `code` is the CPU backend's image, and the rest of the header is unused
    int32_t sizes = 0;
    int32_t checks_ranges = 0;
    int32_t needs_full_subgroups = 0;
  };

  Header header;
  std::string access;  // kRead or kWritten for each buffer
  std::string code;

  std::string to_bytes() const {
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) + access + '\n' + code;
  }

  static Image from_bytes(const std::string& bytes) {
    const size_t end = bytes.find('\n', sizeof(Header));
    Image image{.access = bytes.substr(sizeof(Header), end - sizeof(Header)), .code = bytes.substr(end + 1)};
    bytes.copy(reinterpret_cast<char*>(&image.header), sizeof(Header));
    return image;
  }
};

}  // namespace kiln::vulkan
