#pragma once

#include <memory>
#include <stdexcept>

#include "host/io/reserved_memory.h"
#include "stream/raw_event.h"

struct libdeflate_decompressor;
struct ZSTD_DCtx_s;

namespace sluice {

class CompressionError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Inflates record bodies: runs of zlib, LZMA or Zstandard blocks in the framing of the ROOT library.
class Inflater {
 public:
  Inflater();

  // The result is valid until the following call. `limit` is at most max_packet_bytes.
  // Throws CompressionError.
  Bytes inflate_body(Bytes body, size_t limit);
  // The same into the start of `room`, whose size is the limit.
  Bytes inflate_body(Bytes body, std::span<std::byte> room);

 private:
  bool inflate_zlib(Bytes in, std::span<std::byte> out);
  bool inflate_lzma(Bytes in, std::span<std::byte> out);
  bool inflate_zstd(Bytes in, std::span<std::byte> out);

  ReservedMemory output_, lzma_memory_;
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> zlib_;
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> zstd_;
};

}  // namespace sluice
