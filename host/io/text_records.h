#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/input_window.h"

namespace sluice {

// What is wrong with one line, without its place.
class MalformedLine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Steps through a text file with one record of numbers per line, as people save such files: with any line
// ending and separator, blank lines, comments and a header. It allocates only to describe a fault.
class TextRecords {
 public:
  static constexpr size_t max_line_bytes = 4096;
  static constexpr uint64_t max_header_lines = 10;

  TextRecords() { fields_.reserve(max_line_bytes + 1); }

  // Goes to the first record.
  void open(const std::filesystem::path& path);
  void advance();
  [[nodiscard]] bool at_end() const { return fields_.empty(); }
  // At the end: why the file ended early or held nothing to read, if so.
  [[nodiscard]] const std::string& fault() const { return fault_.empty() ? window_.fault() : fault_; }

  [[nodiscard]] size_t size() const { return fields_.size(); }
  // Whether two tabs in a row might stand for an empty field.
  [[nodiscard]] bool has_gap() const { return text_.find("\t\t") != std::string_view::npos; }
  [[nodiscard]] std::optional<double> try_number(size_t field) const;

  // These throw MalformedLine. `what` and `name` are for its message.
  void expect_fields(size_t least, size_t most, std::string_view what) const;
  [[nodiscard]] double number(size_t field, std::string_view name, double least, double most) const;
  [[nodiscard]] int32_t integer(size_t field, std::string_view name, int32_t least, int32_t most) const;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // "FILE: line N: cause"
  [[nodiscard]] std::string located(std::string_view cause) const;
  [[nodiscard]] double stored_offset() const { return window_.stored_offset(); }

 private:
  std::string_view view(size_t size);
  bool read_line();
  void finish_line();
  void split();
  [[nodiscard]] bool is_header() const;
  [[noreturn]] void refuse(size_t field, std::string_view name, std::string_view cause) const;

  InputWindow window_;
  std::filesystem::path path_;
  std::string fault_;
  uint64_t line_ = 0;
  bool too_long_ = false;
  std::string_view text_;  // in window_, as are the fields
  std::vector<std::string_view> fields_;
};

}  // namespace sluice
