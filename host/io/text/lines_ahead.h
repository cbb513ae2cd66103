// Splits the lines of a large file and converts their numbers ahead of its reader, on several threads. It
// only spares work: the reader still goes through the lines in order, and finds the same fields and faults.
#pragma once

#include <barrier>
#include <deque>
#include <thread>

#include "host/io/text/fields.h"

namespace sluice {

class LinesAhead {
 public:
  // Numbers that are not whole are converted to floats, or with `is_wide` to doubles.
  LinesAhead(int threads, bool is_wide) : threads_(threads), is_wide_(is_wide), together_(threads) {}
  LinesAhead(const LinesAhead&) = delete;
  LinesAhead& operator=(const LinesAhead&) = delete;
  ~LinesAhead();

  // As fields.split(), for the line that `lines` gave last.
  void split(const TextLines& lines, std::string_view line, char separator, Fields& fields);
  // Before another file.
  void forget() { end_ = 0; }

 private:
  struct Line {
    const char* start;
    uint32_t first, size;
    bool has_open_quote;
  };
  // One thread's lines.
  struct alignas(64) Share {
    std::string_view text;
    Fields splitter;
    std::vector<Line> lines;
    std::vector<std::string_view> fields;
    std::vector<Fields::Number> numbers;
  };

  void look_ahead(const TextLines& lines, char separator);
  void parse(Share& share) const;

  int threads_;
  bool is_wide_, is_over_ = false;
  char separator_ = 0;
  uint64_t end_ = 0;  // in the file, of what the shares cover
  size_t share_ = 0, line_ = 0;
  std::deque<Share> shares_;
  std::barrier<> together_;
  std::vector<std::jthread> helpers_;
};

}  // namespace sluice
