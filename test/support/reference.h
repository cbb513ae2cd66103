// LHCb's simulated sample and Allen's results on it, which are not part of the repository.
#pragma once

#include <gtest/gtest.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#define SLUICE_REQUIRE_REFERENCE_DATA()         \
  if (::sluice::test::reference_data().empty()) \
  GTEST_SKIP() << "needs LHCb's sample: set SLUICE_REFERENCE_DATA to the folder that holds lhcb/"

namespace sluice::test {

// Empty if not set. A wrong folder fails the tests rather than skipping them.
inline std::filesystem::path reference_data() {
  const char* folder = std::getenv("SLUICE_REFERENCE_DATA");
  return folder != nullptr ? folder : "";
}

inline std::filesystem::path lhcb_data(const std::filesystem::path& name) {
  return reference_data() / "lhcb" / name;
}

// A whole file, plain or gzipped.
inline std::string read_text(const std::filesystem::path& path) {
  gzFile file = gzopen(path.c_str(), "rb");
  if (file == nullptr) throw std::runtime_error("cannot open " + path.string());
  std::string text;
  std::array<char, 1 << 16> chunk{};
  for (int size = 0; (size = gzread(file, chunk.data(), chunk.size())) > 0;) text.append(chunk.data(), size);
  gzclose(file);
  return text;
}

// A CSV file with a header line and no quoting.
class Csv {
 public:
  explicit Csv(const std::filesystem::path& path) {
    const std::vector<std::string> lines = split(read_text(path), '\n');
    columns_ = split(lines.at(0), ',');
    for (size_t i = 1; i < lines.size(); ++i) {
      if (!lines[i].empty()) rows_.push_back(split(lines[i], ','));
    }
  }

  [[nodiscard]] size_t size() const { return rows_.size(); }
  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }

  [[nodiscard]] const std::string& text(size_t row, const std::string& column) const {
    const auto found = std::find(columns_.begin(), columns_.end(), column);
    if (found == columns_.end()) throw std::out_of_range("no column " + column);
    return rows_.at(row).at(found - columns_.begin());
  }
  [[nodiscard]] double number(size_t row, const std::string& column) const {
    return std::stod(text(row, column));
  }
  [[nodiscard]] int64_t integer(size_t row, const std::string& column) const {
    return std::stoll(text(row, column));
  }
  // A list separated by spaces.
  [[nodiscard]] std::vector<uint32_t> ids(size_t row, const std::string& column) const {
    std::istringstream list(text(row, column));
    return {std::istream_iterator<uint32_t>(list), std::istream_iterator<uint32_t>()};
  }

 private:
  static std::vector<std::string> split(const std::string& whole, char separator) {
    std::vector<std::string> parts(1);
    for (const char c : whole) {
      if (c == separator) {
        parts.emplace_back();
      } else if (c != '\r') {
        parts.back() += c;
      }
    }
    return parts;
  }

  std::vector<std::string> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace sluice::test
