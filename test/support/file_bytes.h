#pragma once

#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

#include "stream/raw_event.h"

namespace sluice::test {

using Buffer = std::vector<std::byte>;

inline Buffer read_file(const std::filesystem::path& path) {
  Buffer bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

inline void write_file(const std::filesystem::path& path, Bytes bytes) {
  std::filesystem::remove(path);  // some file systems wait for the disk after truncating
  std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
}

template <class T>
void overwrite(Buffer& bytes, size_t offset, T value) {
  std::memcpy(&bytes.at(offset), &value, sizeof value);
}

inline void flip_bit(Buffer& bytes, size_t bit) { bytes.at(bit / 8) ^= std::byte{1} << bit % 8; }

}  // namespace sluice::test
