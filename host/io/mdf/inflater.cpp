#include "host/io/mdf/inflater.h"

#include <fmt/format.h>
#include <libdeflate.h>
#include <zstd.h>

#include <string_view>

#include "host/io/mdf/lzma_memory.h"

namespace sluice {
namespace {

constexpr size_t block_header_bytes = 9;
constexpr size_t lzma_memory_bytes = size_t{80} << 20;  // the strongest preset needs 65 MiB

struct Block {
  std::string_view codec;
  Bytes stored;
  size_t inflated_size;
};

size_t load_24_bits(Bytes bytes) {
  return std::to_integer<size_t>(bytes[0]) | std::to_integer<size_t>(bytes[1]) << 8 |
         std::to_integer<size_t>(bytes[2]) << 16;
}

Block take_block(Bytes& body) {
  if (body.size() < block_header_bytes) throw CompressionError("a compressed block's header is cut short");
  const std::string_view codec(reinterpret_cast<const char*>(body.data()), 2);
  if (codec == "L4") throw CompressionError("the codec L4 (LZ4) is not supported");
  if (codec == "CS") throw CompressionError("the codec CS (ROOT's old deflate) is not supported");
  if (codec != "ZL" && codec != "XZ" && codec != "ZS") {
    throw CompressionError(fmt::format("unknown codec 0x{:02X}{:02X}", std::to_integer<int>(body[0]),
                                       std::to_integer<int>(body[1])));
  }
  const size_t size = load_24_bits(body.subspan(3));
  if (size > body.size() - block_header_bytes)
    throw CompressionError("a compressed block overruns its record");
  const Block block{codec, body.subspan(block_header_bytes, size), load_24_bits(body.subspan(6))};
  body = body.subspan(block_header_bytes + size);
  return block;
}

// The headers alone tell whether the work is worth starting.
size_t inflated_size(Bytes body, size_t limit) {
  size_t total = 0;
  for (Bytes rest = body; !rest.empty();) total += take_block(rest).inflated_size;
  if (total > limit) {
    throw CompressionError(
        fmt::format("the record inflates to {} bytes, past the limit of {} MiB", total, limit >> 20));
  }
  return total;
}

}  // namespace

Inflater::Inflater()
    : output_(1),
      lzma_memory_(1),
      zlib_(libdeflate_alloc_decompressor(), libdeflate_free_decompressor),
      zstd_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!zlib_ || !zstd_) throw std::bad_alloc();
}

Bytes Inflater::inflate_body(Bytes body, size_t limit) {
  output_.grow_to(inflated_size(body, limit));
  return inflate_body(body, output_.bytes());
}

Bytes Inflater::inflate_body(Bytes body, std::span<std::byte> room) {
  const size_t total = inflated_size(body, room.size());
  for (size_t at = 0; !body.empty();) {
    const Block block = take_block(body);
    const auto out = room.subspan(at, block.inflated_size);
    const bool whole = block.codec == "ZL"   ? inflate_zlib(block.stored, out)
                       : block.codec == "XZ" ? inflate_lzma(block.stored, out)
                                             : inflate_zstd(block.stored, out);
    if (!whole) throw CompressionError(fmt::format("a compressed block ({}) is corrupt", block.codec));
    at += out.size();
  }
  return room.first(total);
}

bool Inflater::inflate_zlib(Bytes in, std::span<std::byte> out) {
  size_t used = 0;
  return libdeflate_zlib_decompress_ex(zlib_.get(), in.data(), in.size(), out.data(), out.size(), &used,
                                       nullptr) == LIBDEFLATE_SUCCESS &&
         used == in.size();
}

bool Inflater::inflate_lzma(Bytes in, std::span<std::byte> out) {
  lzma_memory_.grow_to(lzma_memory_bytes);
  std::span<std::byte> room = lzma_memory_.bytes().first(lzma_memory_bytes);
  const lzma_allocator allocator = lzma_allocator_in(room);
  uint64_t memory_limit = room.size();
  size_t read = 0;
  size_t written = 0;
  const lzma_ret status = lzma_stream_buffer_decode(
      &memory_limit, 0, &allocator, reinterpret_cast<const uint8_t*>(in.data()), &read, in.size(),
      reinterpret_cast<uint8_t*>(out.data()), &written, out.size());
  if (status == LZMA_MEMLIMIT_ERROR) {
    throw CompressionError(
        fmt::format("a compressed block (XZ) asks for {} MiB of memory, past the limit of {} MiB",
                    memory_limit >> 20, lzma_memory_bytes >> 20));
  }
  return status == LZMA_OK && read == in.size() && written == out.size();
}

bool Inflater::inflate_zstd(Bytes in, std::span<std::byte> out) {
  return ZSTD_decompressDCtx(zstd_.get(), out.data(), out.size(), in.data(), in.size()) == out.size();
}

}  // namespace sluice
