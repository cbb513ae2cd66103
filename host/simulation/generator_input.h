// The collisions that --hepmc and --hepmc-pile-up bring to a simulation.
#pragma once

#include <deque>

#include "host/detectors/detector.h"
#include "host/simulation/hepmc_file.h"
#include "host/simulation/random.h"

namespace sluice {

// Throws as HepmcFile does.
class GeneratorInput {
 public:
  static constexpr size_t most_pile_up = 10'000;  // collisions that are read, and then used again

  static std::vector<DetectorType::Option> with_options(std::vector<DetectorType::Option> others);

  GeneratorInput() = default;
  explicit GeneratorInput(const SimulationOptions& options);

  [[nodiscard]] bool has_hard_collisions() const { return hard_file_ != nullptr; }
  [[nodiscard]] bool has_pile_up() const { return pile_up_file_ != nullptr; }
  // Moves on to that event, and says if it has a hard collision or needs none. Events only go forward.
  bool reaches(uint64_t event);
  [[nodiscard]] double progress() const { return hard_file_->progress(); }

  // These append collision number `collision` of an event. The first returns the signal's name if it was
  // asked to mark one and has.
  std::string add_hard(uint64_t event, bool marks_signal, int collision, const Vector3& vertex,
                       Random& random, std::vector<Particle>& particles);
  // Events take the file's collisions in turn, `usual` at a time.
  void add_pile_up(uint64_t event, double usual, int collision, const Vector3& vertex, Random& random,
                   std::vector<Particle>& particles);

  // For a detector whose events have `count` collisions: that one, if a generator gives it. With --hepmc
  // there is at least one. Its particles are those that no generator has decayed.
  std::optional<Collision> collision(uint64_t event, int count, int collision, const Vector3& vertex,
                                     Random& random);
  [[nodiscard]] int collisions(double count) const {
    return std::max(static_cast<int>(count), has_hard_collisions() ? 1 : 0);
  }

 private:
  void find_signal();

  std::shared_ptr<HepmcFile> hard_file_, pile_up_file_;
  std::deque<std::vector<Particle>> hard_;  // from event `first_` on
  uint64_t first_ = 0;
  std::optional<std::string> signal_;  // the decay that the first events all have, or empty
  int signal_mother_ = 0;              // in place of that, if the user names one
  std::vector<std::vector<Particle>> pile_up_;
  std::string pile_up_name_;
};

// The silicon barrels simulate no decays, so they take only what is charged and outlives them.
bool is_unseen_in_silicon(const Particle& particle);

}  // namespace sluice
