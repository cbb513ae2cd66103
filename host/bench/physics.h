// The physics figures of a run, and which way is worse for each.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace sluice {

// The numbers of a run's summary that depend on the events alone, under names such as
// "velo_tracks.fake_rate".
nlohmann::ordered_json physics_figures(const nlohmann::ordered_json& summary);

// For figures from the same events, which differ only if the code does.
bool is_clearly_worse(const std::string& figure, double before, double after);

// Whether it is an efficiency, and so shows that the case was held against truth.
bool is_efficiency(const std::string& figure);

}  // namespace sluice
