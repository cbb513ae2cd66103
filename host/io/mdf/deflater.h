#pragma once

#include <memory>
#include <string>

#include "host/io/reserved_memory.h"
#include "stream/raw_event.h"

struct libdeflate_compressor;
struct ZSTD_CCtx_s;

namespace sluice {

enum class Codec : uint8_t { none, zlib, zstd, lzma };
inline std::vector<std::string> codec_names() { return {"none", "zlib", "zstd", "lzma"}; }

// Throws ConfigurationError.
Codec codec_named(const std::string& name);

// Compresses record bodies as Inflater reads them, without allocating.
class Deflater {
 public:
  explicit Deflater(Codec codec);

  // Nothing unless it makes the body smaller. The result is valid until the following call.
  std::optional<Bytes> deflate_body(Bytes body);

 private:
  // These return the bytes written, or 0 if they do not fit.
  size_t deflate_zlib(Bytes in, std::span<std::byte> out);
  size_t deflate_lzma(Bytes in, std::span<std::byte> out);
  size_t deflate_zstd(Bytes in, std::span<std::byte> out);

  Codec codec_;
  ReservedMemory output_, workspace_;
  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> zlib_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> zstd_;
};

}  // namespace sluice
