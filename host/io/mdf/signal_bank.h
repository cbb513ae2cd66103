// The bank that marks a simulated event with a signal decay.
#pragma once

#include <array>
#include <string_view>

#include "host/io/byte_cursor.h"
#include "host/io/mdf/bank_types.h"
#include "stream/raw_event.h"

namespace sluice {

enum class SignalKind : uint8_t { beauty, charm, photon, other };
inline constexpr std::array<std::string_view, 4> signal_names{"beauty", "charm", "photon", "other"};

struct SignalMark {
  static constexpr uint8_t version = 2;

  SignalKind kind;
  bool is_reconstructible;  // by the VELO and the UT
  bool is_long = false;     // all its charged daughters are
  float pt = 0;             // of the mother
  std::string decay{};
};

inline void append_signal_mark(std::vector<std::byte>& banks, const SignalMark& mark) {
  std::vector<std::byte> payload;
  append_values(payload, mark.kind, mark.is_reconstructible, mark.is_long, uint8_t{0}, mark.pt);
  std::ranges::copy(std::as_bytes(std::span(mark.decay)), std::back_inserter(payload));
  append_bank(banks, wrapped({bank::signal, SignalMark::version, 0, payload}));
}

// Nothing if the event has no signal. Throws std::runtime_error with the cause if the bank is malformed.
inline std::optional<SignalMark> read_signal_mark(Bytes banks) {
  std::optional<SignalMark> mark;
  for_each_unwrapped(banks, [&](const RawBank& one) {
    if (one.type != bank::signal) return;
    if (one.version < 1 || one.version > SignalMark::version)
      throw std::runtime_error("its signal bank has an unknown version");
    if (mark || (one.version == 1 ? one.payload.size() != 4 : one.payload.size() < 8) ||
        static_cast<size_t>(one.payload[0]) >= signal_names.size())
      throw std::runtime_error("its signal bank is malformed");
    // Version 1 has one flag for both kinds of track, and names only the kind of decay.
    const auto flag = [&](int at) { return one.payload[one.version == 1 ? 1 : at] != std::byte{0}; };
    mark = {static_cast<SignalKind>(one.payload[0]), flag(1), flag(2)};
    mark->decay = signal_names[static_cast<size_t>(mark->kind)];
    if (one.version == 1) return;
    mark->pt = load_unaligned<float>(one.payload, 4);
    mark->decay.assign(reinterpret_cast<const char*>(one.payload.data()) + 8, one.payload.size() - 8);
  });
  return mark;
}

}  // namespace sluice
