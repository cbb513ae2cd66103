// Feeds every track and vertex collection of a sequence to its validator.
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "device/ecal/collections.h"
#include "device/scifi/collections.h"
#include "device/ut/collections.h"
#include "device/velo/collections.h"
#include "device/vertex/collections.h"
#include "host/detectors/lhcb/lhcb.h"
#include "host/detectors/lhcb/validation/particle_validators.h"
#include "host/detectors/lhcb/validation/track_validator.h"
#include "host/detectors/lhcb/validation/vertex_validator.h"
#include "host/validation/hit_lists.h"
#include "host/validation/validation_text.h"
#include "stream/error.h"

namespace sluice {
namespace {

std::vector<FoundVertex> found_vertices(const Vertices::View& v) {
  std::vector<FoundVertex> found;
  found.reserve(v.size);
  for (int i = 0; i < v.size; ++i)
    found.push_back({v.x[i], v.y[i], v.z[i], v.var_x[i], v.var_y[i], v.var_z[i]});
  return found;
}

// VELO tracks have no pT, so they stay out of its bins. Longer ones take their direction from the VELO.
template <class Tracks>
std::vector<Kinematics> lhcb_kinematics(const EventResult& result, int slot, int velo_slot) {
  const auto velo = result.read<VeloTracks>(velo_slot);
  const auto along = [&](int t, double pt) -> Kinematics {
    const double sign = velo.backward[t] != 0 ? -1 : 1;
    return {pt, sign * std::asinh(1 / std::hypot(velo.tx[t], velo.ty[t])),
            std::atan2(sign * velo.ty[t], sign * velo.tx[t])};
  };
  std::vector<Kinematics> measured(result.size(slot));
  const auto tracks = result.read<Tracks>(slot);
  for (int t = 0; t < tracks.size; ++t) {
    if constexpr (std::is_same_v<Tracks, VeloTracks>) {
      measured[t] = along(t, NAN);
    } else {
      if (tracks.velo_track[t] < 0 || tracks.velo_track[t] >= velo.size) return {};
      measured[t] = along(tracks.velo_track[t], tracks.pt[t]);
    }
  }
  return measured;
}

// How many of the VELO tracks' hits the truth knows. Nearly all, unless it names another kind of cluster.
struct NamedHits {
  uint64_t named = 0, all = 0;

  void add(const LhcbTruth& truth, const HitLists& tracks) {
    if (truth.particles.empty()) return;
    constexpr uint32_t channel = 0x0FFFFFFF;  // older files have other detector codes above it
    std::unordered_set<uint32_t> known;
    for (const TruthParticle& particle : truth.particles)
      for (const uint32_t id : particle.velo_hits) known.insert(id & channel);
    for (const auto& hits : tracks) {
      all += hits.size();
      named += std::ranges::count_if(hits, [&](uint32_t id) { return known.contains(id & channel); });
    }
  }

  // Empty if the figures mean something.
  [[nodiscard]] std::string objection() const {
    if (all == 0 || (named > 0 && (all < 200 || 4 * named >= 3 * all))) return "";
    if (named == 0) return "no figures: the truth names none of the decoded hits";
    return fmt::format(
        "no figures: the truth names only {}% of the tracks' hits; try the other velo_decode.readout",
        100 * named / all);
  }
};

class LhcbValidation final : public Validation {
 public:
  LhcbValidation(const Sequence& sequence, const Complaints& complaints)
      : sequence_(sequence), damage_(complaints.damage) {
    for (int s = 0; s < std::ssize(sequence.slots); ++s) {
      const Slot& slot = sequence.slots[s];
      if (!slot.physics) continue;
      const std::string& name = sequence.stage_of(s).name;
      const int velo = sequence.find_input(slot.producer, VeloTracks::layout);
      if (slot.holds(VeloTracks::layout)) {
        tracks_.push_back({name, s, s, compare<VeloTracks>, TrackValidator(TrackKind::velo)});
      } else if (slot.holds(UtTracks::layout)) {
        tracks_.push_back({name, s, velo, compare<UtTracks>, TrackValidator(TrackKind::velo_ut)});
      } else if (slot.holds(LongTracks::layout)) {
        tracks_.push_back({name, s, velo, compare<LongTracks>, TrackValidator(TrackKind::long_track)});
      } else if (const int tracks = sequence.find_input(slot.producer, LongTracks::layout); tracks >= 0) {
        if (auto validator = make_particle_validator(slot.layout->name))
          particles_.push_back({name, s, tracks, std::move(validator)});
      } else if (slot.holds(Vertices::layout)) {
        vertices_.push_back({name, s, {}});
      }
    }
  }

  void event(const EventResult& result) override {
    if (!was_reconstructed(result)) return;
    std::optional<LhcbTruth> truth;
    try {
      truth = read_truth(result.raw.banks);
    } catch (const std::runtime_error& error) {
      return damage_(not_validated(result, error));
    }
    if (!truth) {
      if (result.raw.banks.empty()) return;
      refuse_without_truth(result);
    }
    for (TrackCheck& check : tracks_) {
      if (check.slot == check.velo_slot)
        velo_hits_[check.slot].add(*truth, hit_lists<VeloTracks>(sequence_, result, check.slot));
      const TruthMatches matches = check.compare(check, sequence_, result, *truth);
      for (const ParticleCheck& more : particles_) {
        if (more.tracks_slot == check.slot) more.validator->add(*truth, matches, result, more.slot);
      }
    }
    for (VertexCheck& check : vertices_)
      check.validator.add(*truth, found_vertices(result.read<Vertices>(check.slot)));
  }

  [[nodiscard]] std::string tables() const override {
    std::string text;
    for (const TrackCheck& check : tracks_)
      text += titled_table(check.name,
                           objection(check).empty() ? check.validator.table() : objection(check) + "\n");
    for (const ParticleCheck& check : particles_) text += titled_table(check.name, check.validator->table());
    for (const VertexCheck& check : vertices_) text += titled_table(check.name, check.validator.table());
    return text;
  }

  [[nodiscard]] nlohmann::ordered_json summary() const override {
    auto json = nlohmann::ordered_json::object();
    for (const TrackCheck& check : tracks_)
      json[check.name] = objection(check).empty() ? check.validator.summary()
                                                  : nlohmann::ordered_json{{"error", objection(check)}};
    for (const ParticleCheck& check : particles_) json[check.name] = check.validator->summary();
    for (const VertexCheck& check : vertices_) json[check.name] = check.validator.summary();
    return json;
  }

 private:
  struct TrackCheck {
    std::string name;
    int slot, velo_slot;
    TruthMatches (*compare)(TrackCheck&, const Sequence&, const EventResult&, const LhcbTruth&);
    TrackValidator validator;
  };
  struct ParticleCheck {
    std::string name;
    int slot, tracks_slot;
    std::unique_ptr<ParticleValidator> validator;
  };
  struct VertexCheck {
    std::string name;
    int slot;
    VertexValidator validator;
  };

  template <class Tracks>
  static TruthMatches compare(TrackCheck& check, const Sequence& sequence, const EventResult& result,
                              const LhcbTruth& truth) {
    std::span<const float> qop;
    if constexpr (!std::is_same_v<Tracks, VeloTracks>)
      qop = std::span(result.read<Tracks>(check.slot).qop, result.size(check.slot));
    return check.validator.add(truth, hit_lists<Tracks>(sequence, result, check.slot),
                               check.velo_slot < 0
                                   ? std::vector<Kinematics>()
                                   : lhcb_kinematics<Tracks>(result, check.slot, check.velo_slot),
                               qop);
  }

  [[nodiscard]] std::string objection(const TrackCheck& check) const {
    return velo_hits_.contains(check.velo_slot) ? velo_hits_.at(check.velo_slot).objection() : "";
  }

  const Sequence& sequence_;
  std::function<void(const std::string&)> damage_;
  std::map<int, NamedHits> velo_hits_;  // by the tracks' slot
  std::vector<TrackCheck> tracks_;
  std::vector<ParticleCheck> particles_;
  std::vector<VertexCheck> vertices_;
};

}  // namespace

std::unique_ptr<Validation> make_lhcb_validation(const Sequence& sequence, const Complaints& complaints) {
  return std::make_unique<LhcbValidation>(sequence, complaints);
}

void refuse_ecal_alone(const Sequence& sequence, const Validation& validation) {
  if (validation.summary().empty() && !sequence.slots_of({&EcalDigits::layout}).empty())
    throw ConfigurationError("--validate: LHCb's truth describes tracks and vertices, but no ECAL showers");
}

}  // namespace sluice
