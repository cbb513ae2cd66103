#include "host/detectors/its/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "host/detectors/its/lines.h"
#include "stream/spelling.h"

namespace sluice {

std::filesystem::path its_labels_name(const std::filesystem::path& events) {
  std::filesystem::path path = events;
  if (path.extension() == ".gz") path.replace_extension();
  path.replace_extension();
  if (path.filename() == "events") return path.replace_filename("labels.txt");
  if (path.extension() == ".events") path.replace_extension();
  return path += ".labels.txt";
}

std::optional<std::filesystem::path> find_its_labels(const std::filesystem::path& events) {
  for (const char* ending : {"", ".gz"}) {
    std::filesystem::path path = its_labels_name(events) += ending;
    if (std::error_code missing; exists(path, missing)) return path;
  }
  return std::nullopt;
}

ItsLabels::ItsLabels(std::function<void(const std::string&)> on_damage, const TextOptions& options)
    : on_damage_(std::move(on_damage)), lines_(options, its::particle_columns, its::particle_fields) {
  particles_.reserve(its::max_text_particles);
}

void ItsLabels::open(const std::filesystem::path& path) {
  lines_.open(path);
  events_ = 0;
  end_reported_ = false;
}

const std::vector<its::TrueParticle>* ItsLabels::next() {
  if (lines_.at_end()) {
    if (!end_reported_)
      report_end(fmt::format("it has only {}, fewer than its events file", how_many(events_, "event")));
    return nullptr;
  }
  const uint64_t event = events_++;
  try {
    read_particles();
  } catch (const MalformedLine& error) {
    on_damage_(lines_.located(error.what()));
    skip_event();
    return nullptr;
  }
  if (lines_.at_end() && !lines_.fault().empty()) {
    report_end({});
    return nullptr;
  }
  std::ranges::sort(particles_, {}, &its::TrueParticle::id);
  const auto twice = std::ranges::adjacent_find(particles_, {}, &its::TrueParticle::id);
  if (twice == particles_.end()) return &particles_;
  on_damage_(fmt::format("{}: event {} lists particle {} twice", lines_.path().string(), event, twice->id));
  return nullptr;
}

// Some clusters may have been taken out, and the original format counts clusters as `layers`. So a particle
// may be in fewer layers than it says, but never in more.
bool ItsLabels::go_with(std::span<const its::Cluster> clusters, std::span<const int32_t> labels) const {
  // The first particles are enough to tell another event, and spare most clusters a search.
  std::array<uint8_t, 256> layer_masks{};
  const auto sample = std::span(particles_).first(std::min(particles_.size(), layer_masks.size()));
  if (sample.empty()) return true;
  for (size_t c = 0; c < clusters.size(); ++c) {
    if (labels[c] > sample.back().id) continue;
    const auto particle = std::ranges::lower_bound(sample, labels[c], {}, &its::TrueParticle::id);
    if (particle->id == labels[c]) layer_masks[particle - sample.begin()] |= 1U << clusters[c].layer;
  }
  const auto report = [&](const std::string& cause) {
    on_damage_(fmt::format("{}: event {} does not go with its clusters: {}", lines_.path().string(),
                           events_ - 1, cause));
    return false;
  };
  size_t absent = 0;
  for (size_t p = 0; p < sample.size(); ++p) {
    const int layers = std::popcount(layer_masks[p]);
    if (layers > sample[p].layers) {
      return report(fmt::format("particle {} has layers = {}, but clusters in {}", sample[p].id,
                                sample[p].layers, how_many(layers, "layer")));
    }
    if (layers == 0 && sample[p].layers > 0) ++absent;
  }
  if (absent <= 5 || 2 * absent <= sample.size()) return true;
  return report(fmt::format("{} of its first {} particles have none", absent, sample.size()));
}

void ItsLabels::expect_end() {
  if (!lines_.at_end())
    on_damage_(lines_.located(
        fmt::format("it goes on after the {} of its events file", how_many(events_, "event"))));
}

void ItsLabels::read_particles() {
  particles_.clear();
  if (!opens_event()) throw MalformedLine("a particle comes before the -1 that opens an event");
  lines_.expect_fields(1, 1, "the line that opens an event");
  for (lines_.advance(); !lines_.at_end() && !opens_event(); lines_.advance()) {
    if (particles_.size() == its::max_text_particles)
      throw MalformedLine(fmt::format("the event has more than {} particles", its::max_text_particles));
    particles_.push_back(its::read_particle_line(lines_));
  }
}

void ItsLabels::skip_event() {
  lines_.advance();
  while (!lines_.at_end() && !opens_event()) lines_.advance();
}

// A fault of the file explains its end better than `cause` does.
void ItsLabels::report_end(std::string_view cause) {
  end_reported_ = true;
  on_damage_(fmt::format("{}: {}", lines_.path().string(), lines_.fault().empty() ? cause : lines_.fault()));
}

}  // namespace sluice
