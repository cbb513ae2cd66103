#pragma once

#include <fmt/format.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "host/io/pending_file.h"
#include "stream/error.h"

namespace sluice {

// A text file being written, whose failures name it. Without close() there is no file.
class TextFile {
 public:
  explicit TextFile(std::filesystem::path path)
      : path_(std::move(path)), output_(path_), stream_(output_.path()) {
    if (!stream_) throw ConfigurationError(failure("create"));
  }

  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    fmt::memory_buffer text;
    fmt::format_to(fmt::appender(text), format, std::forward<Args>(args)...);
    write({text.data(), text.size()});
  }
  void write(std::string_view text) {
    if (!stream_.write(text.data(), static_cast<std::streamsize>(text.size())))
      throw std::runtime_error(failure("write"));
  }
  void close() {
    stream_.close();
    if (!stream_) throw std::runtime_error(failure("write"));
    output_.complete();
  }

 private:
  [[nodiscard]] std::string failure(const char* action) const {
    return fmt::format("{}: cannot {} it: {}", path_.string(), action, std::strerror(errno));
  }

  std::filesystem::path path_;
  PendingFile output_;
  std::ofstream stream_;
};

}  // namespace sluice
