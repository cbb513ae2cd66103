#include "host/io/mdf/deflater.h"

#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <array>

#include "host/io/mdf/lzma_memory.h"
#include "stream/error.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

// The fastest: raw data gain little from more.
constexpr int deflate_level = 1;

}  // namespace

Codec codec_named(const std::string& name) {
  const std::vector<std::string> names = codec_names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw ConfigurationError("--compress: " + unknown("codec", name, names));
  return static_cast<Codec>(found - names.begin());
}

Deflater::Deflater(Codec codec)
    : codec_(codec),
      output_(codec == Codec::none ? 1 : max_event_bytes),
      workspace_(codec == Codec::none ? 1 : size_t{16} << 20),
      zlib_(nullptr, libdeflate_free_compressor),
      zstd_(nullptr, ZSTD_freeCCtx) {
  if (codec == Codec::zlib) zlib_.reset(libdeflate_alloc_compressor(deflate_level));
  if (codec == Codec::zlib && !zlib_) throw std::bad_alloc();
  if (codec != Codec::zstd) return;
  zstd_.reset(ZSTD_createCCtx());
  // A large block makes it take its memory now.
  if (!zstd_ || deflate_zstd(workspace_.bytes().first(1 << 20), output_.bytes()) == 0) throw std::bad_alloc();
}

std::optional<Bytes> Deflater::deflate_body(Bytes body) {
  constexpr size_t header_bytes = 9;
  constexpr size_t block_bytes = size_t{8} << 20;  // its sizes must fit 24 bits
  constexpr std::array marks{"\0\0\0", "ZL\x08", "ZS\x01", "XZ\0"};
  if (codec_ == Codec::none || body.empty()) return std::nullopt;
  size_t at = 0;
  while (!body.empty()) {
    const Bytes in = body.first(std::min(body.size(), block_bytes));
    if (in.size() <= header_bytes) return std::nullopt;
    const auto block = output_.bytes().subspan(at, in.size() - 1);
    const auto out = block.subspan(header_bytes);
    const size_t size = codec_ == Codec::zlib   ? deflate_zlib(in, out)
                        : codec_ == Codec::lzma ? deflate_lzma(in, out)
                                                : deflate_zstd(in, out);
    if (size == 0) return std::nullopt;
    const uint64_t sizes = size | in.size() << 24;
    std::memcpy(block.data(), marks[static_cast<int>(codec_)], 3);
    std::memcpy(block.data() + 3, &sizes, 6);
    at += header_bytes + size;
    body = body.subspan(in.size());
  }
  return output_.bytes().first(at);
}

size_t Deflater::deflate_zlib(Bytes in, std::span<std::byte> out) {
  return libdeflate_zlib_compress(zlib_.get(), in.data(), in.size(), out.data(), out.size());
}

size_t Deflater::deflate_lzma(Bytes in, std::span<std::byte> out) {
  std::span<std::byte> room = workspace_.bytes();
  const lzma_allocator allocator = lzma_allocator_in(room);
  size_t written = 0;
  const lzma_ret status = lzma_easy_buffer_encode(
      deflate_level, LZMA_CHECK_CRC32, &allocator, reinterpret_cast<const uint8_t*>(in.data()), in.size(),
      reinterpret_cast<uint8_t*>(out.data()), &written, out.size());
  return status == LZMA_OK ? written : 0;
}

size_t Deflater::deflate_zstd(Bytes in, std::span<std::byte> out) {
  const size_t size =
      ZSTD_compressCCtx(zstd_.get(), out.data(), out.size(), in.data(), in.size(), deflate_level);
  return ZSTD_isError(size) != 0 ? 0 : size;
}

}  // namespace sluice
