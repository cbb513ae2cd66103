// One of the binary files of LHCb's geometry.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <utility>

#include "host/io/byte_cursor.h"
#include "stream/error.h"

namespace sluice {

// Values with their place in the file, so that a later check can point at one.
template <class T, size_t N>
struct FileColumn : std::array<T, N> {
  size_t start = 0;
  [[nodiscard]] size_t offset(size_t i) const { return start + i * sizeof(T); }
};

// A file of bounded size, read front to back. Every number is taken with the range that it must lie in.
class GeometryFile {
 public:
  GeometryFile(std::filesystem::path path, size_t size) : GeometryFile(std::move(path), size, size) {}
  // For one whose size depends on its version. Call expect_end() when all is read.
  GeometryFile(std::filesystem::path path, size_t least, size_t most) : path_(std::move(path)) {
    std::error_code error;
    const size_t found = std::filesystem::file_size(path_, error);
    if (error) throw ConfigurationError(fmt::format("{}: {}", path_.string(), error.message()));
    const size_t size = std::clamp(found, least, most);
    if (found != size)
      refuse(std::min(found, size), fmt::format("the file has {} bytes, not {}", found, size));
    bytes_.resize(size);
    std::ifstream file(path_, std::ios::binary);
    if (!file.read(reinterpret_cast<char*>(bytes_.data()), static_cast<std::streamsize>(size)))
      refuse(0, "the file cannot be read");
  }

  [[nodiscard]] size_t offset() const { return offset_; }
  void expect_end() const {
    if (offset_ < bytes_.size())
      refuse(offset_, fmt::format("{} bytes are left over", bytes_.size() - offset_));
  }

  [[noreturn]] void refuse(size_t offset, std::string_view cause) const {
    throw ConfigurationError(fmt::format("{}: byte {}: {}", path_.string(), offset, cause));
  }

  template <class T>
  void expect(std::string_view what, T expected) {
    const size_t at = offset_;
    if (const T found = next<T>(); found != expected) {
      refuse(at, fmt::format("{} is {}, not {}", what, found, expected));
    }
  }

  template <class T>
  T read_one(std::string_view what, T low, T high) {
    const T value = next<T>();
    const bool inside = value >= low && value <= high;  // false for NaN
    if (!inside)
      refuse(offset_ - sizeof value, fmt::format("{} is {}, outside {} to {}", what, value, low, high));
    return value;
  }

  template <size_t N, class T>
  FileColumn<T, N> read(std::string_view what, T low, T high) {
    FileColumn<T, N> column{};
    column.start = offset_;
    for (T& value : column) value = read_one(what, low, high);
    return column;
  }

  template <size_t N>
  void require_rising(std::string_view what, const FileColumn<float, N>& column) const {
    for (size_t i = 1; i < N; ++i) {
      if (column[i] <= column[i - 1]) refuse(column.offset(i), fmt::format("{} does not rise", what));
    }
  }

 private:
  template <class T>
  T next() {
    if (offset_ + sizeof(T) > bytes_.size()) refuse(bytes_.size(), "the file ends too soon");
    return load_unaligned<T>(bytes_, std::exchange(offset_, offset_ + sizeof(T)));
  }

  std::filesystem::path path_;
  std::vector<std::byte> bytes_;
  size_t offset_ = 0;
};

}  // namespace sluice
