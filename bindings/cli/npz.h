// NumPy's .npz files: zip archives with a .npy file for each array, stored or deflated.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "array.h"

namespace kiln::cli {

class Npz {
 public:
  static bool begins(std::string_view bytes) { return bytes.starts_with("PK"); }

  // Reads only the list of members. The bytes must outlive this.
  explicit Npz(std::string_view bytes);

  std::vector<std::string> names() const;
  Array read(const std::string& name) const;

 private:
  struct Member {
    uint64_t method, checksum, size, stored_size, offset;
  };

  std::string_view bytes_;
  std::map<std::string, Member> members_;
};

}  // namespace kiln::cli
