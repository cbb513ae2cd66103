#include <unordered_map>

#include "device/its/collections.h"
#include "device/its/readout.h"
#include "host/detectors/its/its.h"
#include "host/detectors/its/truth.h"
#include "host/validation/labelled_truth.h"

namespace sluice {

TruthReader its_truth_reader(const Sequence& sequence) {
  const std::vector<int> slots = sequence.slots_of({&ItsTracks::layout, &ItsRoads::layout});
  const auto read = [&sequence, slots](const EventResult& result, EventTruth& truth) {
    const Bytes banks = result.raw.banks;
    const auto labels = read_bank_array<int32_t>(banks, its::label_bank, its::bank_version);
    const auto particles = read_bank_array<its::TrueParticle>(banks, its::particle_bank, its::bank_version);
    if (!labels || !particles) return false;
    std::unordered_map<int32_t, int32_t> rows;
    for (const its::TrueParticle& one : *particles) {
      rows[one.id] = static_cast<int32_t>(truth.particles.size());
      EventTruth::Particle& made = truth.particles.emplace_back(particle_along(one.pt, one.eta, one.phi));
      made.pdg = one.pdg, made.charge = one.charge, made.x = one.x, made.y = one.y, made.z = one.z;
    }
    // In a composite event, LHCb's truth has them already.
    const auto vertices = read_bank_rows<its::Vertex>(banks, its::vertex_bank, its::bank_version);
    if (truth.vertices.empty()) {
      for (const its::Vertex& vertex : vertices) truth.vertices.push_back({vertex.x, vertex.y, vertex.z});
    }
    for (const int slot : slots) {
      const auto lists =
          sequence.slots[slot].holds(ItsRoads::layout) ? hit_lists<ItsRoads> : hit_lists<ItsTracks>;
      truth.matches[slot] = match_by_labels(lists(sequence, result, slot), [&](uint32_t hit) {
        const auto found = hit < labels->size() ? rows.find((*labels)[hit]) : rows.end();
        return found != rows.end() ? found->second : -1;
      });
    }
    return true;
  };
  return {slots, read};
}

}  // namespace sluice
