// Says in words why an event was flagged.
#include <fmt/format.h>

#include "stream/sequence.h"

namespace sluice {

std::string Sequence::explain(Flag flag) const {
  std::string text;
  explain(flag, text);
  return text;
}

void Sequence::explain(Flag flag, std::string& text) const {
  std::string_view detector;
  for (const Stage& stage : stages) {
    for (const auto& [banks, name] : stage.banks) {
      if (banks.type == flag.bank_type || (banks.second_type == flag.bank_type && flag.bank_type != 0)) {
        detector = name;
      }
    }
  }
  const auto say = [&](std::string_view format, const auto&... values) {
    fmt::format_to(std::back_inserter(text), fmt::runtime(format), values...);
  };
  const auto bank = [&](const char* fault) {
    say("{}{}bank type {}, source {}: {}", detector, detector.empty() ? "" : " ", flag.bank_type,
        flag.source(), fault);
    if ((flag.detail & Flag::has_version) != 0) say(" (version {})", flag.detail >> Flag::version_shift);
  };
  switch (flag.cause) {
    case Cause::none:
      return say("not flagged");
    case Cause::checksum:
      return say("the record's checksum is wrong");
    case Cause::compression:
      return say("the record cannot be inflated");
    case Cause::framing:
      return say("a bank's header or its packet is broken, or a line of text is malformed");
    case Cause::repeated_bank:
      return bank("the bank comes twice");
    case Cause::too_many_bytes:
      return say("{}: more than {} bytes of raw data", detector.empty() ? "the event" : detector,
                 flag.detail);
    case Cause::bank_version:
      return bank("unsupported version");
    case Cause::bank_source:
      return bank("no such source");
    case Cause::bank_length:
      return bank("the length does not fit the contents");
    case Cause::channel:
      return bank("no such channel");
    case Cause::too_many_rows: {
      const Slot& slot = slots[flag.detail];
      return say("{}.{}: past the limit of {}", stages[slot.producer].name, slot.name, slot.size.limit);
    }
    case Cause::too_much_scratch:
      return say("{}: past the limit on scratch memory", stages[flag.stage()].name);
    case Cause::too_many_combinations:
      say("{}: past the limit on combinations tried", stages[flag.stage()].name);
      for (const ParameterInfo& parameter : stages[flag.stage()].parameters) {
        if (parameter.name.ends_with("_per_hit")) say("; see {}", parameter.name);
      }
      return;
    case Cause::missing_bank:
      if (flag.detail == Flag::every_source)
        return say("{}: there is no bank of type {}", detector, flag.bank_type);
      return bank("the bank is missing");
    case Cause::missing_card:
      return say("{}: no bank holds card {}", detector, flag.source());
    case Cause::readout_error:
      if (detector.empty())
        return say("source {} sent a readout error bank, of type {}", flag.detail, flag.bank_type);
      return bank("a readout error bank came in its place");
    case Cause::geometry:
      return say("the event was not simulated with the built-in geometry");
    case Cause::conditions:
      return say("there are no conditions for the event's run");
  }
  say("unknown cause");
}

}  // namespace sluice
