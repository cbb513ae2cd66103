// Reads a generator's collisions from HepMC3's text format.
#pragma once

#include "host/io/text/fields.h"
#include "host/simulation/particle.h"

namespace sluice {

class HepmcFile {
 public:
  static constexpr int64_t most_particles = 200'000;

  // Throws ConfigurationError if it cannot be opened.
  explicit HepmcFile(const std::filesystem::path& path);

  // The hadrons, leptons and photons of the next collision, mothers first, about the origin. Nothing at the
  // end. Throws std::runtime_error with the file, the line and the cause.
  std::optional<std::vector<Particle>> next();
  [[nodiscard]] double progress() const { return size_ > 0 ? lines_.stored_offset() / size_ : -1; }

 private:
  bool read_line();
  void add_heading();
  void add_particle();
  void add_vertex();
  void add_position(size_t field);
  void expect_whole_event() const;

  TextLines lines_{{}};
  Fields fields_;
  double size_ = 0;
  bool is_held_ = false, is_listing_ = false, has_begun_ = false;

  // The event so far. The library trusts its input, so it gets only lines that were checked.
  std::string event_;
  uint64_t first_line_ = 0;
  int64_t promised_vertices_ = 0, promised_particles_ = 0, vertices_ = 0, particles_ = 0;
  std::vector<int64_t> ends_;  // by particle: its vertex, or 0
  // The places of vertices. Writers keep their numbers, but this reader goes by their order.
  std::map<int64_t, int64_t> places_;
};

}  // namespace sluice
