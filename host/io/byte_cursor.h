// Unaligned little-endian values in and out of byte strings.
#pragma once

#include <bit>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "stream/raw_event.h"

namespace sluice {

static_assert(std::endian::native == std::endian::little, "LHCb's files are little-endian");

// The caller has checked the bounds.
template <class T>
T load_unaligned(Bytes bytes, size_t offset = 0) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

template <class... T>
void append_values(std::vector<std::byte>& bytes, const T&... values) {
  size_t at = bytes.size();
  bytes.resize(at + (sizeof values + ...));
  ((std::memcpy(&bytes[at], &values, sizeof values), at += sizeof values), ...);
}

// Reads front to back, and throws std::out_of_range rather than pass the end.
class ByteCursor {
 public:
  explicit ByteCursor(Bytes bytes) : bytes_(bytes) {}

  Bytes take(size_t size) {
    if (size > left()) throw std::out_of_range("the data end too soon");
    offset_ += size;
    return bytes_.subspan(offset_ - size, size);
  }

  template <class T>
  T read() {
    return load_unaligned<T>(take(sizeof(T)));
  }

  [[nodiscard]] size_t offset() const { return offset_; }
  [[nodiscard]] size_t left() const { return bytes_.size() - offset_; }

 private:
  Bytes bytes_;
  size_t offset_ = 0;
};

}  // namespace sluice
