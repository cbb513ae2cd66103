#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/detectors/detector.h"
#include "host/io/event_files.h"
#include "host/io/lhcb_banks.h"
#include "stream/error.h"

namespace sluice {

// The fingerprint that an event carries, if any.
inline std::optional<uint64_t> simulated_geometry(Bytes banks) {
  std::optional<uint64_t> geometry;
  for_each_bank(banks, [&](const RawBank& one) {
    if (one.type == bank::simulation && one.payload.size() >= sizeof(uint64_t))
      std::memcpy(&geometry.emplace(), one.payload.data(), sizeof(uint64_t));
  });
  return geometry;
}

// The wrong geometry gives tracks that look sound and are not, so every event is checked.
class GeometryGuard final : public EventSource {
 public:
  // `raw_banks` are the types that mean nothing without the geometry. `advice` ends a refusal.
  GeometryGuard(const std::vector<std::filesystem::path>& files, const Complaints& complaints,
                uint64_t geometry, bool is_built_in, std::vector<uint8_t> raw_banks,
                const char* advice = "give its geometry with --geometry DIR")
      : files_(files, complaints.damage),
        warn_(complaints.warning),
        geometry_(geometry),
        is_built_in_(is_built_in),
        raw_banks_(std::move(raw_banks)),
        advice_(advice) {}

  std::optional<RawEvent> next() override {
    const std::optional<RawEvent> event = files_.next();
    if (event && event->damage == Damage::none) check(event->banks);
    return event;
  }
  bool is_ready_by(std::chrono::steady_clock::time_point deadline) override {
    return files_.is_ready_by(deadline);
  }
  bool skip() override { return files_.skip(); }
  [[nodiscard]] double progress() const override { return files_.progress(); }

 private:
  void check(Bytes banks) {
    bool has_hits = false;
    for_each_bank(banks, [&](const RawBank& one) {
      has_hits = has_hits || std::ranges::count(raw_banks_, one.type) > 0;
    });
    const std::optional<uint64_t> simulated_with = simulated_geometry(banks);
    if (!has_hits || simulated_with == geometry_) return;
    if (is_built_in_) {
      throw ConfigurationError(fmt::format("{}: {}; {}", files_.current_file().string(),
                                           simulated_with
                                               ? "it was not simulated with the built-in geometry"
                                               : "the built-in geometry fits only Sluice's own simulation",
                                           advice_));
    }
    if (simulated_with && !std::exchange(warned_, true)) {
      warn_(fmt::format("{}: it was simulated with another geometry than the one given",
                        files_.current_file().string()));
    }
  }

  EventFiles files_;
  std::function<void(const std::string&)> warn_;
  uint64_t geometry_;
  bool is_built_in_;
  std::vector<uint8_t> raw_banks_;
  const char* advice_;
  bool warned_ = false;
};

}  // namespace sluice
