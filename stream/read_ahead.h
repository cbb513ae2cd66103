// Lets several threads read, check and inflate a source's events at once. The events still come from its
// next(), in their order and with their faults, but then at little cost.
#pragma once

#include <functional>

#include "stream/raw_event.h"

namespace sluice {

// With this, events also come with their `runs`.
struct ReadAheadOptions {
  int readers = 0;
  // Whether a packet's events may stay in it. With a reader's number it is asked on that reader's thread, and
  // with `readers` from within next().
  std::function<bool(int reader, Packet& packet)> takes_packet{};
  bool holds_packets = false;  // with all their fragments, for as long as anybody shares them
};

// Readers take turns in the order of their claims, whether those succeeded or not.
class ReadAhead {
 public:
  virtual ~ReadAhead() = default;

  // Gives the reader the next piece of the input, in place of its last. One reader at a time. After false,
  // none may claim until this one has had its turn and catch_up() is true.
  virtual bool claim(int reader) = 0;
  // The work, which all readers may do at once. It shows `visit` the sound events, whose banks stay valid
  // until the next claim.
  virtual void prepare(int reader, const std::function<void(const RawEvent&)>& visit) = 0;

  // In the reader's turn: next() now draws on its piece, or with -1 on none.
  virtual void serve(int reader) = 0;
  // Whether next() has passed that piece.
  [[nodiscard]] virtual bool is_used_up() const = 0;
  // Whether claims can start again, from where next() has got to.
  virtual bool catch_up() = 0;
};

}  // namespace sluice
