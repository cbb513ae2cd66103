// Reads such text as "B_s0 -> (phi -> K+ K-) (phi -> K+ K-)".
#pragma once

#include <string>
#include <vector>

namespace sluice {

// A decay as it was written, before its names are looked up.
struct WrittenDecay {
  std::string name;
  size_t at = 0;  // in the text
  std::vector<WrittenDecay> daughters{};
};

// Some text that a user wrote, and where it came from.
struct UserText {
  std::string text, place;

  // Throws ConfigurationError, with the character's number and what stands there.
  [[noreturn]] void refuse(size_t at, const std::string& cause) const;
};

// These throw ConfigurationError.
WrittenDecay parse_decay(const UserText& descriptor);
// Its PDG code.
int particle_of(const WrittenDecay& particle, const UserText& descriptor);

// 0 if there is none of that name.
int find_particle(std::string name);

}  // namespace sluice
