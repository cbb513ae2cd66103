// Feeds every collection of vertices, roads or tracks in a sequence to its validator.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "device/common/fit_status.h"
#include "device/its/collections.h"
#include "device/its/readout.h"
#include "host/detectors/its/its.h"
#include "host/detectors/its/validation/barrel_validator.h"
#include "host/detectors/its/validation/collision_validator.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/validation/hit_lists.h"
#include "host/validation/labelled_validation.h"

namespace sluice {
namespace {

// The vertices that a stage counts from: its own input, or else that of a stage that it reads. -1 if none.
int its_vertex_slot(const Sequence& sequence, int stage) {
  if (const int own = sequence.find_input(stage, ItsVertices::layout); own >= 0) return own;
  for (const Stage::InputPort& input : sequence.stages[stage].inputs) {
    if (const int slot = its_vertex_slot(sequence, sequence.slots[input.slot].producer); slot >= 0)
      return slot;
  }
  return -1;
}

std::vector<its::Vertex> its_vertices_in(const EventResult& result, int slot) {
  const auto in = result.read<ItsVertices>(slot);
  std::vector<its::Vertex> vertices(in.size);
  for (int v = 0; v < in.size; ++v) vertices[v] = {in.x[v], in.y[v], in.z[v]};
  return vertices;
}

std::vector<std::optional<FittedHelix>> its_fits_in(const Sequence& sequence, const EventResult& result,
                                                    int slot) {
  const int vertex_slot = its_vertex_slot(sequence, sequence.slots[slot].producer);
  if (vertex_slot < 0) return {};
  const std::vector<its::Vertex> vertices = its_vertices_in(result, vertex_slot);
  const auto in = result.read<ItsTracks>(slot);
  std::vector<std::optional<FittedHelix>> fits(in.size);
  for (int t = 0; t < in.size; ++t) {
    if (in.status[t] == fit_failed || static_cast<size_t>(in.vertex[t]) >= vertices.size()) continue;
    const double pt = in.pt[t];
    fits[t] = {vertices[in.vertex[t]],
               {in.dca_xy[t], in.dca_z[t], std::atan2(in.py[t], in.px[t]), in.pz[t] / pt, in.charge[t] / pt},
               {in.var_xy[t], in.var_z[t], in.var_phi[t], in.var_tan_lambda[t], in.var_q_over_pt[t]},
               in.status[t] == fit_good};
  }
  return fits;
}

class ItsValidation final : public LabelledValidation<int32_t, BarrelValidator> {
 public:
  ItsValidation(const Sequence& sequence, const Complaints& complaints)
      : LabelledValidation(sequence, its::label_bank, its::bank_version, complaints),
        clusters_(sequence.slots_of({&ItsClusters::layout})) {
    for (const int slot : sequence.slots_of({&ItsRoads::layout, &ItsTracks::layout}))
      checks_.push_back({slot, {}});
    // Vertices that come straight from the banks are the truth itself.
    for (const int slot : sequence.slots_of({&ItsVertices::layout})) {
      if (sequence.stage_of(slot).banks.empty()) vertex_checks_[slot] = {};
    }
  }

  void event(const EventResult& result) override {
    if (!clusters_.empty()) LabelledValidation::event(result);
  }

  [[nodiscard]] std::string tables() const override {
    std::string text;
    for (const auto& [slot, validator] : vertex_checks_)
      text += titled_table(sequence_.stage_of(slot).name, validator.table());
    return text + LabelledValidation::tables();
  }

  [[nodiscard]] nlohmann::ordered_json summary() const override {
    auto json = nlohmann::ordered_json::object();
    for (const auto& [slot, validator] : vertex_checks_)
      json[sequence_.stage_of(slot).name] = validator.summary();
    json.update(LabelledValidation::summary());
    return json;
  }

 private:
  void compare(const EventResult& result, std::vector<int32_t> labels) override {
    auto particles =
        read_bank_array<its::TrueParticle>(result.raw.banks, its::particle_bank, its::bank_version);
    if (!particles) throw std::runtime_error("its true particles could not be read");
    if (const int clusters = result.size(clusters_.back()); std::ssize(labels) != clusters)
      throw std::runtime_error(fmt::format("it has {} labels for {} clusters", labels.size(), clusters));
    const auto collisions =
        read_bank_array<its::Vertex>(result.raw.banks, its::vertex_bank, its::bank_version);
    const its::Truth truth{std::move(labels), std::move(*particles)};
    for (auto& [slot, validator] : checks_) {
      if (sequence_.slots[slot].holds(ItsRoads::layout)) {
        validator.add(truth, hit_lists<ItsRoads>(sequence_, result, slot));
      } else {
        validator.add(truth, hit_lists<ItsTracks>(sequence_, result, slot),
                      its_fits_in(sequence_, result, slot));
      }
    }
    if (!collisions) return;
    for (auto& [slot, validator] : vertex_checks_) validator.add(*collisions, its_vertices_in(result, slot));
  }

  std::vector<int> clusters_;
  std::map<int, CollisionValidator> vertex_checks_;  // by slot
};

}  // namespace

std::unique_ptr<Validation> make_its_validation(const Sequence& sequence, const Complaints& complaints) {
  return std::make_unique<ItsValidation>(sequence, complaints);
}

}  // namespace sluice
