// Turns the one string that a fuzzer makes into files and events.
#pragma once

#include <algorithm>
#include <fstream>
#include <string>

#include "device/velo/readout.h"
#include "host/io/byte_cursor.h"
#include "host/io/scratch_folder.h"
#include "stream/error.h"

namespace sluice::test::fuzz {

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

// Lets pass only the kind of exception that `work` promises.
template <class Refusal = ConfigurationError, class Work>
void may_refuse(Work work) {
  try {
    work();
  } catch (const Refusal& refusal) {
    require(*refusal.what() != '\0', "a refusal gives its cause");
  }
}

inline Bytes as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }

inline void put_file(const std::filesystem::path& file, std::string_view content) {
  std::ofstream(file, std::ios::binary) << content;
}

// What follows the line "=== NAME", up to the next such line.
inline std::optional<std::string_view> part_of(std::string_view input, const std::string& name) {
  const std::string heading = "=== " + name + "\n";
  const size_t at = input.find(heading);
  if (at == std::string_view::npos) return std::nullopt;
  input.remove_prefix(at + heading.size());
  return input.substr(0, input.find("=== "));
}

// Writes that part to a file of its name. False if the input has none.
inline bool put_part(const ScratchFolder& folder, std::string_view input, const std::string& name) {
  const auto part = part_of(input, name);
  if (part) put_file(folder / name, *part);
  return part.has_value();
}

// For binary files that are large or guarded by hashes. Each 8 bytes are an offset and a word to add there.
// With the offset's top bit, the file is cut there instead.
inline void patch_file(const std::filesystem::path& file, std::string_view patches) {
  for (; patches.size() >= 8 && file_size(file) >= 4; patches.remove_prefix(8)) {
    const auto [place, change] = load_unaligned<std::array<uint32_t, 2>>(as_bytes(patches));
    const auto offset = static_cast<std::streamoff>((place & INT32_MAX) % (file_size(file) - 3));
    std::fstream stream(file, std::ios::binary | std::ios::in | std::ios::out);
    uint32_t word = 0;
    stream.seekg(offset).read(reinterpret_cast<char*>(&word), sizeof word);
    word += change;
    stream.seekp(offset).write(reinterpret_cast<const char*>(&word), sizeof word).flush();
    if (place > INT32_MAX) resize_file(file, offset);
  }
}

// Banks without lengths, which few mutations would keep true: 0xCBCB, type, version, source, and the payload
// up to the next 0xCBCB. A VELO bank whose count is all ones gets the true one.
inline std::vector<std::byte> frame_banks(std::string_view input) {
  constexpr std::string_view mark = "\xCB\xCB";
  std::vector<std::byte> banks;
  for (size_t at = input.find(mark); at != std::string_view::npos && at + 6 <= input.size();) {
    const Bytes header = as_bytes(input.substr(at + 2, 4));
    const size_t next = input.find(mark, at + 6);
    std::string payload(input.substr(at + 6, std::min(next - at - 6, max_bank_payload)));
    const auto type = static_cast<uint8_t>(header[0]);
    if ((type == velo::retina_bank || type == velo::pixel_bank) && payload.starts_with("\xFF\xFF\xFF\xFF")) {
      const auto count = static_cast<uint32_t>(payload.size() / 4 - 1);
      std::memcpy(payload.data(), &count, sizeof count);
    }
    append_bank(banks, {type, static_cast<uint8_t>(header[1]), load_unaligned<uint16_t>(header, 2),
                        as_bytes(payload)});
    at = next;
  }
  banks.shrink_to_fit();  // so that AddressSanitizer sees a read past the end
  return banks;
}

}  // namespace sluice::test::fuzz
