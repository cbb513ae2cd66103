#pragma once

#include "host/io/text/lines_ahead.h"

namespace sluice {

// Steps through a text file whose lines are numbers without names, and may differ in length. It allocates
// only to describe a fault.
class TextRecords {
 public:
  // `columns` name the fields of its longest kind of record, which has at least `needed` of them.
  TextRecords(const TextOptions& options, std::span<const std::string_view> columns, size_t needed)
      : lines_(options), ahead_(options.threads, true), columns_(columns), needed_(needed) {}

  // Goes to the first record. This and advance() throw ConfigurationError at a header with other units or
  // another order.
  void open(const std::filesystem::path& path);
  void advance();
  [[nodiscard]] bool at_end() const { return size_ == 0; }
  // At the end: why the file ended early or held nothing to read, if so.
  [[nodiscard]] const std::string& fault() const { return fault_.empty() ? lines_.fault() : fault_; }

  [[nodiscard]] bool gave_corrupt_lines() const { return lines_.gave_corrupt_lines(); }

  [[nodiscard]] size_t size() const { return size_; }
  // Whether two tabs in a row might stand for an empty field.
  [[nodiscard]] bool has_gap() const { return text_.find("\t\t") != std::string_view::npos; }
  [[nodiscard]] std::optional<double> try_number(size_t field) const { return fields_.real<double>(field); }

  // These throw MalformedLine. `what` and `name` are for its message.
  void expect_fields(size_t least, size_t most, std::string_view what) const;
  [[nodiscard]] double number(size_t field, std::string_view name, double least, double most) const;
  [[nodiscard]] int32_t integer(size_t field, std::string_view name, int32_t least, int32_t most) const;

  [[nodiscard]] const std::filesystem::path& path() const { return lines_.path(); }
  // "FILE: line N: cause"
  [[nodiscard]] std::string located(std::string_view cause) const {
    return lines_.located(lines_.line(), cause);
  }
  [[nodiscard]] double stored_offset() const { return lines_.stored_offset(); }

 private:
  void refuse_other_units() const;
  void check_header();
  void split(size_t last_size);

  TextLines lines_;
  LinesAhead ahead_;
  std::span<const std::string_view> columns_;
  size_t needed_;
  std::string fault_;
  bool too_long_ = false, past_headers_ = false;
  std::string_view text_;  // in lines_, as are the fields
  Fields fields_;
  size_t size_ = 0;
  char separator_ = ' ';
};

}  // namespace sluice
