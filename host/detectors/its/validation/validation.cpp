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
#include "host/validation/validation_text.h"

namespace sluice {
namespace {

// Nothing if the event never had truth. Throws std::runtime_error if its truth is damaged.
std::optional<its::Truth> read_its_truth(Bytes banks, size_t clusters) {
  auto labels = read_bank_array<int32_t>(banks, its::label_bank, its::bank_version);
  if (!labels) return std::nullopt;
  auto particles = read_bank_array<its::TrueParticle>(banks, its::particle_bank, its::bank_version);
  if (!particles) throw std::runtime_error("its true particles could not be read");
  if (labels->size() != clusters)
    throw std::runtime_error(fmt::format("it has {} labels for {} clusters", labels->size(), clusters));
  return its::Truth{std::move(*labels), std::move(*particles)};
}

// The vertices that a stage counts from: its own input, or else that of a stage that it reads. -1 if none.
int its_vertex_slot(const Sequence& sequence, int stage) {
  const auto& inputs = sequence.stages[stage].inputs;
  for (const Stage::InputPort& input : inputs) {
    if (std::string_view(input.layout->name) == ItsVertices::layout.name) return input.slot;
  }
  for (const Stage::InputPort& input : inputs) {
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

std::vector<std::optional<FittedHelix>> its_fits_in(const EventResult& result, int slot, int vertex_slot) {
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

class ItsValidation final : public Validation {
 public:
  ItsValidation(const Sequence& sequence, const Complaints& complaints) : damage_(complaints.damage) {
    for (int s = 0; s < static_cast<int>(sequence.slots.size()); ++s) {
      const Slot& slot = sequence.slots[s];
      const std::string_view type = slot.physics ? slot.layout->name : "";
      if (type == ItsClusters::layout.name) clusters_slot_ = s;
      // Vertices that come straight from the banks are the truth itself.
      if (type == ItsVertices::layout.name && sequence.stages[slot.producer].banks.empty())
        vertex_checks_.push_back({sequence.stages[slot.producer].name, s, {}});
      if (type != ItsRoads::layout.name && type != ItsTracks::layout.name) continue;
      checks_.push_back({sequence.stages[slot.producer].name,
                         s,
                         sequence.find_output(slot.producer, "hits"),
                         type == ItsTracks::layout.name ? its_vertex_slot(sequence, slot.producer) : -1,
                         type == ItsRoads::layout.name ? hit_lists<ItsRoads> : hit_lists<ItsTracks>,
                         {}});
    }
  }

  void event(const EventResult& result) override {
    if (!was_reconstructed(result) || result.raw.banks.empty() || clusters_slot_ < 0) return;
    std::optional<its::Truth> truth;
    std::optional<std::vector<its::Vertex>> collisions;
    try {
      truth = read_its_truth(result.raw.banks, result.size(clusters_slot_));
      collisions = read_bank_array<its::Vertex>(result.raw.banks, its::vertex_bank, its::bank_version);
    } catch (const std::runtime_error& error) {
      return damage_(not_validated(result, error));
    }
    if (!truth) refuse_without_truth(result);
    for (Check& check : checks_) {
      check.validator.add(*truth, check.lists(result, check.slot, check.hits_slot),
                          its_fits_in(result, check.slot, check.vertex_slot));
    }
    if (!collisions) return;
    for (VertexCheck& check : vertex_checks_)
      check.validator.add(*collisions, its_vertices_in(result, check.slot));
  }

  [[nodiscard]] std::string tables() const override {
    std::string text;
    for (const VertexCheck& check : vertex_checks_) text += titled_table(check.name, check.validator.table());
    for (const Check& check : checks_) text += titled_table(check.name, check.validator.table());
    return text;
  }

  [[nodiscard]] nlohmann::ordered_json summary() const override {
    auto json = nlohmann::ordered_json::object();
    for (const VertexCheck& check : vertex_checks_) json[check.name] = check.validator.summary();
    for (const Check& check : checks_) json[check.name] = check.validator.summary();
    return json;
  }

 private:
  struct Check {
    std::string name;
    int slot, hits_slot;
    int vertex_slot;  // -1 without a fit
    HitLists (*lists)(const EventResult&, int, int);
    BarrelValidator validator;
  };
  struct VertexCheck {
    std::string name;
    int slot;
    CollisionValidator validator;
  };

  std::function<void(const std::string&)> damage_;
  int clusters_slot_ = -1;
  std::vector<Check> checks_;
  std::vector<VertexCheck> vertex_checks_;
};

}  // namespace

std::unique_ptr<Validation> make_its_validation(const Sequence& sequence, const Complaints& complaints) {
  return std::make_unique<ItsValidation>(sequence, complaints);
}

}  // namespace sluice
