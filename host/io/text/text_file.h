#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <cstring>
#include <memory>

#include "host/io/output_lock.h"
#include "host/io/pending_file.h"
#include "stream/error.h"

namespace sluice {

// A text file being written, whose failures name it. Without close() there is no file.
class TextFile {
 public:
  explicit TextFile(std::filesystem::path path) : path_(std::move(path)), lock_(path_), output_(path_) {
    if (const int descriptor = output_.open(false); descriptor >= 0) stream_.reset(fdopen(descriptor, "w"));
    if (!stream_) throw ConfigurationError(failure("create"));
    std::setvbuf(stream_.get(), nullptr, _IOFBF, 0);  // allocates the buffer now
  }

  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    fmt::memory_buffer text;
    fmt::format_to(fmt::appender(text), format, std::forward<Args>(args)...);
    write({text.data(), text.size()});
  }
  void write(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stream_.get()) != text.size())
      throw std::runtime_error(failure("write"));
  }
  void close(Ending ending = Ending::whole) {
    end();
    output_.complete(ending);
  }
  void close_as_partial() {
    end();
    output_.leave_partial();
  }

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void end() {
    if (stream_ && std::fclose(stream_.release()) != 0) throw std::runtime_error(failure("write"));
  }
  [[nodiscard]] std::string failure(const char* action) const {
    return fmt::format("{}: cannot {} it: {}", path_.string(), action, std::strerror(errno));
  }

  std::filesystem::path path_;
  OutputLock lock_;
  PendingFile output_;
  std::unique_ptr<std::FILE, Closer> stream_;
};

}  // namespace sluice
