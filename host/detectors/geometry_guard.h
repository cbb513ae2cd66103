#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/detectors/detector.h"
#include "host/io/forwarded_events.h"
#include "host/io/mdf/event_files.h"
#include "host/io/mdf/simulation_bank.h"
#include "stream/error.h"

namespace sluice {

// The wrong geometry gives tracks that look sound and are not, so every event is checked. An input that does
// not fit the built-in one is refused at its start, and a single event later on is flagged.
class GeometryGuard final : public ForwardedEvents {
 public:
  // `raw_banks` are the types that mean nothing without the geometry. `advice` ends a refusal.
  GeometryGuard(const std::vector<std::filesystem::path>& files, const Complaints& complaints,
                const ReadOptions& reading, uint64_t geometry, bool is_built_in,
                std::vector<uint8_t> raw_banks, const char* advice = "give its geometry with --geometry DIR")
      : warn_(complaints.warning),
        usual_{geometry, is_built_in},
        geometry_of_(reading.geometry_of),
        raw_banks_(std::move(raw_banks)),
        advice_(advice),
        has_fitted_((is_built_in || geometry_of_) && check_starts(files)),
        files_(files, complaints.damage, complaints.skipped_bytes, reading.stop) {
    source = &files_;
  }

  std::optional<RawEvent> next() override {
    std::optional<RawEvent> event = files_.next();
    if (event && has_hits(*event)) check(*event);
    const uint64_t decided_with = files_.runs().input.geometry;
    if (decided_with != 0 && files_.runs().conditions.empty() && decided_with != usual_.fingerprint &&
        !has_conditions_)
      warn_once("the run that wrote it had another geometry, so its decisions may not come out again");
    if (files_.runs().input.faults > 0 || files_.runs().totals.interrupted != 0)
      warn_once("the run that wrote it was interrupted or had damaged input, so it may lack events");
    return event;
  }

 private:
  [[nodiscard]] bool has_hits(const RawEvent& event) const {
    return event.damage == Damage::none && has_bank(event, raw_banks_);
  }

  ExpectedGeometry expected_for(const RawEvent& event) {
    const std::optional<ExpectedGeometry> own = geometry_of_ ? geometry_of_(event) : std::nullopt;
    has_conditions_ = has_conditions_ || own;
    return own.value_or(usual_);
  }

  [[noreturn]] void refuse(const std::filesystem::path& file, bool is_simulated) const {
    throw ConfigurationError(fmt::format("{}: {}; {}", file.string(),
                                         is_simulated
                                             ? "it was not simulated with the built-in geometry"
                                             : "the built-in geometry fits only Sluice's own simulation",
                                         advice_));
  }

  // Refuses a file whose first events with hits all have another geometry. True if any event fits.
  [[nodiscard]] bool check_starts(const std::vector<std::filesystem::path>& files) {
    constexpr int first_events = 16;
    bool has_fitted = false;
    for (const std::filesystem::path& file : files) {
      std::error_code missing;
      if (!is_regular_file(file, missing)) continue;  // a pipe cannot be read twice
      EventFiles start({file}, ignore_damage);
      bool fits = false, is_other = false, is_simulated = false;
      for (int i = 0; i < first_events && !fits; ++i) {
        const std::optional<RawEvent> event = start.next();
        if (!event) break;
        if (!has_hits(*event)) continue;
        const std::optional<uint64_t> simulated_with = simulated_geometry(event->banks);
        const ExpectedGeometry expected = expected_for(*event);
        if (!expected.is_built_in) break;
        fits = simulated_with == expected.fingerprint;
        is_other = !fits;
        is_simulated = simulated_with.has_value();
      }
      if (is_other) refuse(file, is_simulated);
      has_fitted = has_fitted || fits;
    }
    return has_fitted;
  }

  void check(RawEvent& event) {
    const std::optional<uint64_t> simulated_with = simulated_geometry(banks_with(event, bank::simulation));
    const ExpectedGeometry expected = expected_for(event);
    if (simulated_with == expected.fingerprint) {
      has_fitted_ = true;
    } else if (expected.is_built_in) {
      if (!has_fitted_) refuse(files_.current_file(), simulated_with.has_value());
      event.has_other_geometry = true;
    } else if (simulated_with) {
      warn_once("it was simulated with another geometry than the one given");
    }
  }

  void warn_once(const char* cause) {
    if (!std::exchange(warned_, true)) warn_(fmt::format("{}: {}", files_.current_file().string(), cause));
  }

  std::function<void(const std::string&)> warn_;
  ExpectedGeometry usual_;
  decltype(ReadOptions::geometry_of) geometry_of_;
  std::vector<uint8_t> raw_banks_;
  const char* advice_;
  bool has_conditions_ = false, has_fitted_, warned_ = false;
  EventFiles files_;
};

}  // namespace sluice
