#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "host/io/input_window.h"
#include "host/io/text/text_options.h"

namespace sluice {

// The lines of a plain or gzipped file, with any line ending and without a byte-order mark.
class TextLines {
 public:
  static constexpr size_t max_bytes = 4096;

  explicit TextLines(const TextOptions& options) : warning_(options.warning), window_(options.stop) {}

  void open(const std::filesystem::path& path);
  // Valid until the next call. A line of more than max_bytes is cut.
  std::optional<std::string_view> next();
  [[nodiscard]] bool too_long() const { return too_long_; }
  // Throws MalformedLine if the line is from a gzip member that is known to be corrupt.
  void expect_intact() const;
  // Whether lines of a corrupt member were given out before that showed, as in a pipe or a large file.
  [[nodiscard]] bool gave_corrupt_lines() const {
    return window_.is_corrupt() && trusted_to_ > window_.member_offset();
  }
  // At the end: why the file ended early or is not text, if so.
  [[nodiscard]] const std::string& fault() const { return fault_.empty() ? window_.fault() : fault_; }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Where the last line ends in the file, and what has been read beyond that.
  [[nodiscard]] uint64_t offset() const { return window_.offset(); }
  [[nodiscard]] std::string_view ahead() const {
    return {reinterpret_cast<const char*>(window_.buffered().data()), window_.buffered().size()};
  }
  [[nodiscard]] uint64_t line() const { return line_; }
  // "FILE: line N: cause"
  [[nodiscard]] std::string located(uint64_t line, std::string_view cause) const;
  [[nodiscard]] double stored_offset() const { return window_.stored_offset(); }

 private:
  std::string_view view(size_t size);
  void finish_line();

  std::function<void(const std::string&)> warning_;
  InputWindow window_;
  std::filesystem::path path_;
  std::string fault_;
  uint64_t line_ = 0;
  uint64_t trusted_to_ = 0;  // the end of the last line given out while nothing was known to be corrupt
  bool too_long_ = false;
};

// What a message adds to a file's fault, where so many of its events were given out before it showed.
std::string suspects_note(uint64_t events);

}  // namespace sluice
