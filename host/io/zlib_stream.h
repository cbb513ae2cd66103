#pragma once

#include <zlib.h>

#include <new>
#include <span>

#include "stream/raw_event.h"

namespace sluice {

// zlib's decoder of gzip, which keeps its memory from one stream to the next.
class ZlibStream {
 public:
  ZlibStream() {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  ZlibStream(const ZlibStream&) = delete;
  ZlibStream& operator=(const ZlibStream&) = delete;
  ~ZlibStream() { inflateEnd(&stream_); }

  void restart() { inflateReset(&stream_); }

  // Drops what it used from the front of both spans, and returns zlib's status.
  int run(Bytes& in, std::span<std::byte>& out, int flush) {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(in.data()));
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&stream_, flush);
    in = in.last(stream_.avail_in);
    out = out.last(stream_.avail_out);
    return status;
  }

  [[nodiscard]] const char* message() const { return stream_.msg != nullptr ? stream_.msg : "bad data"; }

 private:
  z_stream stream_{};
};

}  // namespace sluice
