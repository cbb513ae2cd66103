// Muons, hadrons that punch through and background in the muon stations, as raw banks.
#pragma once

#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "device/muon/geometry.h"
#include "host/detectors/adjustments.h"
#include "host/simulation/interactions.h"

namespace sluice {

class MuonResponse {
 public:
  // The geometry has the cabling of the banks' version.
  MuonResponse(std::shared_ptr<const MuonGeometry> geometry, bool is_recorded, Adjustments::Part state = {});

  // `flights` are the particles as they leave the SciFi.
  void append_banks(std::vector<std::byte>& banks, const std::vector<Flight>& flights, size_t primaries,
                    Random& random);

 private:
  void follow(Flight flight, Random& random);
  void cross_station(int station, const Flight& flight, Random& random);
  void add_noise(Random& random);
  void fire(muon::Tile pad, Random& random);
  [[nodiscard]] std::vector<std::byte> counted_bank(int board) const;
  [[nodiscard]] std::vector<std::byte> framed_bank(int board) const;

  std::shared_ptr<const MuonGeometry> geometry_;
  bool is_recorded_;
  Adjustments::Part state_;
  std::unordered_map<int, int> channel_of_tile_;  // counted over all boards
  std::set<int> fired_;
};

}  // namespace sluice
