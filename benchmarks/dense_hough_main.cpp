// Times the dense Hough transform on simulated barrel12 events, and compares its circles with the truth.
#include <charconv>
#include <chrono>
#include <cmath>

#include "benchmarks/dense_hough.h"
#include "host/detectors/barrel/banks.h"
#include "host/io/mdf/bank_arrays.h"
#include "host/io/mdf/event_files.h"

namespace sluice::baseline {
namespace {

constexpr float barrel12_tesla = 2;

// Nearby is within 5% of the radius.
bool has_circle_nearby(const hough::TrueParticle& particle, const std::vector<Circle>& circles) {
  const float scale = static_cast<float>(particle.charge) / (curvature_per_tesla * barrel12_tesla);
  const float a = particle.x + scale * particle.py, b = particle.y - scale * particle.px;
  const float tolerance = 0.05F * std::hypot(a, b);
  return std::ranges::any_of(circles,
                             [&](const Circle& c) { return std::hypot(c.a - a, c.b - b) < tolerance; });
}

std::vector<hough::Hit> read_hits(const RawEvent& event) {
  auto hits = read_bank_array<hough::Hit>(event.banks, hough::hit_bank, hough::bank_version);
  if (!hits) throw std::runtime_error("an event has no space points: use `sluice simulate barrel12`");
  for (const hough::Hit& hit : *hits) {
    if (!std::isfinite(hit.x + hit.y + hit.z))
      throw std::runtime_error(fmt::format("hit {} is not finite", hit.id));
  }
  return std::move(*hits);
}

void measure(const char* file, uint64_t most_events) {
  EventFiles source({file}, [](const std::string& fault) { throw std::runtime_error(fault); });
  DenseHough transform;
  std::chrono::duration<double> time{};
  uint64_t events = 0;
  size_t circles = 0, particles = 0, wanted = 0, found = 0;
  for (; events < most_events; ++events) {
    const std::optional<RawEvent> event = source.next();
    if (!event) break;
    const std::vector<hough::Hit> hits = read_hits(*event);
    const auto start = std::chrono::steady_clock::now();
    const std::vector<Circle> maxima = transform.find(hits);
    time += std::chrono::steady_clock::now() - start;

    circles += maxima.size();
    const auto truth =
        read_bank_array<hough::TrueParticle>(event->banks, hough::particle_bank, hough::bank_version);
    if (!truth) continue;
    particles += truth->size();
    for (const hough::TrueParticle& particle : *truth) {
      if (particle.charge == 0 || std::hypot(particle.px, particle.py) <= 300) continue;
      ++wanted;
      if (has_circle_nearby(particle, maxima)) ++found;
    }
  }
  if (events == 0) throw std::runtime_error(fmt::format("{} has no events", file));
  const auto ratio = [](size_t part, size_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  fmt::print("{} events, {:.2f} events/s\n", events, static_cast<double>(events) / time.count());
  fmt::print("{:.1f} circles per event, for {:.1f} true particles\n", ratio(circles, events),
             ratio(particles, events));
  if (wanted > 0)
    fmt::print("{:.1f}% of those above 300 MeV have a circle nearby\n", 100 * ratio(found, wanted));
}

// Nothing unless it is a whole number above 0.
std::optional<uint64_t> parse_count(std::string_view text) {
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count == 0) return std::nullopt;
  return count;
}

}  // namespace
}  // namespace sluice::baseline

int main(int argc, char** argv) {
  const std::optional<uint64_t> events = argc == 3 ? sluice::baseline::parse_count(argv[2]) : UINT64_MAX;
  if (argc < 2 || argc > 3 || !events) {
    std::fputs("usage: dense_hough FILE.mdf [events]\n", stderr);
    return 2;
  }
  try {
    sluice::baseline::measure(argv[1], *events);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "dense_hough: %s\n", error.what());
    return 1;
  }
}
