#include "host/detectors/its/text.h"

#include <fmt/format.h>

#include <utility>

#include "host/io/mdf/bank_arrays.h"
#include "host/io/muted.h"
#include "host/io/text/text_lines.h"

namespace sluice {

// The last term is ample for the banks' headers.
static_assert(its::max_text_clusters * (sizeof(its::Cluster) + sizeof(int32_t)) +
                  its::max_text_particles * sizeof(its::TrueParticle) +
                  its::max_text_vertices * sizeof(its::Vertex) + max_bank_payload <=
              max_event_bytes);
static_assert(its::max_text_vertices * sizeof(its::Vertex) <= max_bank_payload);

ItsText::ItsText(std::vector<std::filesystem::path> paths, std::function<void(const std::string&)> on_damage,
                 const TextOptions& options, std::vector<std::filesystem::path> label_files)
    : paths_(std::move(paths)),
      on_damage_(std::move(on_damage)),
      label_files_(std::move(label_files)),
      lines_(options, its::cluster_columns, its::cluster_fields),
      particles_([this](const std::string& fault) { on_damage_(fault); }, options) {
  // Only the pages that get written become resident.
  vertices_.reserve(its::max_text_vertices);
  clusters_.reserve(its::max_text_clusters);
  labels_.reserve(its::max_text_clusters);
  banks_.reserve(max_event_bytes);
}

std::optional<RawEvent> ItsText::next() {
  if (!find_event()) return std::nullopt;
  const bool sound = read_event();
  const std::vector<its::TrueParticle>* particles = has_labels_ ? particles_.next() : nullptr;
  if (!sound)
    return RawEvent{.banks = {}, .damage = Damage::framing, .suspects = std::exchange(suspects_, 0)};
  banks_.clear();
  if (!clusters_.empty())
    append_bank_array(banks_, its::cluster_bank, its::bank_version, clusters_, its::clusters_per_bank);
  append_bank_array(banks_, its::vertex_bank, its::bank_version, vertices_);
  // A fault in the labels file costs the event its particles only: tracking must not depend on truth.
  if (has_labels_) append_bank_array(banks_, its::label_bank, its::bank_version, labels_);
  if (particles != nullptr && particles_.go_with(clusters_, labels_))
    append_bank_array(banks_, its::particle_bank, its::bank_version, *particles);
  return RawEvent{banks_};
}

bool ItsText::skip() {
  const Muted muted(on_damage_);
  return next().has_value();
}

double ItsText::progress() const { return paths_.progress(file_, file_open_ ? lines_.stored_offset() : 0); }

bool ItsText::find_event() {
  for (; file_ < paths_.size(); ++file_, file_open_ = false) {
    if (!std::exchange(file_open_, true)) {
      lines_.open(paths_[file_]);
      if (lines_.at_end() && !lines_.fault().empty())
        on_damage_(fmt::format("{}: {}", paths_[file_].string(), lines_.fault()));
      const std::optional<std::filesystem::path> labels =
          label_files_.empty() ? find_its_labels(paths_[file_]) : label_files_[file_];
      has_labels_ = labels.has_value();
      if (labels) particles_.open(*labels);
      last_cluster_fields_ = events_of_file_ = 0;
    }
    if (!lines_.at_end()) return true;
    if (has_labels_ && lines_.fault().empty()) particles_.expect_end();
  }
  return false;
}

// After a fault, the rest of the event is only searched for its end.
bool ItsText::read_event() {
  vertices_.clear();
  clusters_.clear();
  labels_.clear();
  ++events_of_file_;
  bool sound = true;
  for (bool past_vertices = false; !lines_.at_end(); lines_.advance()) {
    const bool is_vertex = its::is_vertex_line(lines_);
    if (is_vertex && past_vertices) return sound;
    // Stray text among the vertices must not cut their event in two.
    past_vertices = past_vertices || (!is_vertex && lines_.try_number(0));
    if (!sound) continue;
    try {
      is_vertex ? add_vertex() : add_cluster();
    } catch (const MalformedLine& error) {
      on_damage_(lines_.located(error.what()));
      sound = false;
    }
  }
  if (lines_.fault().empty()) return sound;
  suspects_ = lines_.gave_corrupt_lines() ? events_of_file_ - 1 : 0;
  on_damage_(lines_.located(lines_.fault() + suspects_note(suspects_)));
  return false;
}

void ItsText::add_vertex() {
  if (vertices_.size() == its::max_text_vertices)
    throw MalformedLine(fmt::format("the event has more than {} vertices", its::max_text_vertices));
  vertices_.push_back(its::read_vertex_line(lines_));
}

void ItsText::add_cluster() {
  // As the last field is optional, an empty cell would shift the others unnoticed.
  const bool may_lack_field = lines_.size() == its::cluster_fields && lines_.has_gap();
  if (may_lack_field && last_cluster_fields_ > lines_.size())
    throw MalformedLine("a field between two tabs is empty");
  if (std::exchange(last_may_lack_field_, may_lack_field) && !clusters_.empty() &&
      lines_.size() > its::cluster_fields)
    throw MalformedLine("in the cluster before this one, a field between two tabs is empty");
  const auto [cluster, label] = its::read_cluster_line(lines_);
  if (vertices_.empty()) throw MalformedLine("a cluster comes before any vertex line (-1 x y z)");
  if (clusters_.size() == its::max_text_clusters)
    throw MalformedLine(fmt::format("the event has more than {} clusters", its::max_text_clusters));
  last_cluster_fields_ = lines_.size();
  clusters_.push_back(cluster);
  labels_.push_back(label);
}

}  // namespace sluice
