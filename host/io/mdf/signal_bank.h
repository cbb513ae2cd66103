// The bank that marks a simulated event with a signal decay.
#pragma once

#include <array>
#include <string_view>

#include "host/io/mdf/bank_types.h"
#include "stream/raw_event.h"

namespace sluice {

enum class SignalKind : uint8_t { beauty, charm, photon };
inline constexpr std::array<std::string_view, 3> signal_names{"beauty", "charm", "photon"};

struct SignalMark {
  static constexpr uint8_t version = 1;

  SignalKind kind;
  bool is_reconstructible;
};

inline void append_signal_mark(std::vector<std::byte>& banks, const SignalMark& mark) {
  const std::array<std::byte, 4> payload{static_cast<std::byte>(mark.kind),
                                         static_cast<std::byte>(mark.is_reconstructible)};
  append_bank(banks, {bank::signal, SignalMark::version, 0, payload});
}

// Nothing if the event has no signal. Throws std::runtime_error with the cause if the bank is malformed.
inline std::optional<SignalMark> read_signal_mark(Bytes banks) {
  std::optional<SignalMark> mark;
  for_each_bank(banks, [&](const RawBank& one) {
    if (one.type != bank::signal) return;
    if (one.version != SignalMark::version)
      throw std::runtime_error("its signal bank has an unknown version");
    if (mark || one.payload.size() != 4 || static_cast<size_t>(one.payload[0]) >= signal_names.size())
      throw std::runtime_error("its signal bank is malformed");
    mark = {static_cast<SignalKind>(one.payload[0]), one.payload[1] != std::byte{0}};
  });
  return mark;
}

}  // namespace sluice
