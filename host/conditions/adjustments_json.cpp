// Runs once per job, so it is not optimised.
#include "host/conditions/adjustments_json.h"

#include <fmt/format.h>

#include <set>

#include "device/common/channel_mask.h"
#include "host/io/text/numbers.h"
#include "stream/json_file.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

nlohmann::json as_object(const nlohmann::json& value, const std::string& place) {
  return expect(value, nlohmann::json::value_t::object, place);
}

double number_within(const nlohmann::json& value, double reach, const char* unit, const std::string& place) {
  refuse_miswritten_number(value, place);
  if (!value.is_number() || !(std::abs(value.get<double>()) <= reach))
    refuse(place, fmt::format("expected a number from -{0:g} to {0:g}, in {1}", reach, unit));
  return value;
}

const Adjustable::Part& part_called(const std::string& name, const Adjustable& adjustable,
                                    const std::string& place) {
  if (const Adjustable::Part* part = adjustable.find(name)) return *part;
  if (adjustable.parts.empty()) refuse(place, "this detector has no parts that conditions can name");
  refuse(place, unknown("part", name, names_of(adjustable.parts)));
}

float read_polarity(const nlohmann::json& value, const std::string& place) {
  if (value == "down" || value == -1) return -1;
  if (value == "up" || value == 1) return 1;
  refuse(place, R"(expected "down", "up", -1 or 1)");
}

// Beyond these, a mistake of units is likelier than a move.
Displacement read_displacement(const nlohmann::json& json, const Adjustable::Part& part,
                               const std::string& place) {
  constexpr double most_shift = 5, most_turn = 0.01;
  const std::map<std::string, double Displacement::*> members{
      {"x", &Displacement::x},   {"y", &Displacement::y},   {"z", &Displacement::z},
      {"rx", &Displacement::rx}, {"ry", &Displacement::ry}, {"rz", &Displacement::rz}};
  Displacement by;
  const nlohmann::json all = as_object(json, place);
  for (const auto& [key, value] : all.items()) {
    const std::string own = fmt::format("{}/{}", place, key);
    if (std::ranges::count(part.freedoms, key) == 0)
      refuse(own, fmt::format("a module of '{}' has only {}", part.name, fmt::join(part.freedoms, ", ")));
    by.*members.at(key) = key.size() == 1 ? number_within(value, most_shift, "mm", own)
                                          : number_within(value, most_turn, "rad", own);
  }
  return by;
}

std::map<int, Displacement> read_modules(const nlohmann::json& json, const Adjustable::Part& part,
                                         const std::string& place) {
  std::map<int, Displacement> modules;
  const nlohmann::json all = as_object(json, place);
  for (const auto& [key, value] : all.items()) {
    const std::string own = fmt::format("{}/{}", place, key);
    const int module = parse_field<int>(key).value_or(-1);
    if (module < 0 || module >= part.modules || std::to_string(module) != key)
      refuse(own, fmt::format("expected the number of a module or layer, from 0 to {}", part.modules - 1));
    modules[module] = read_displacement(value, part, own);
  }
  return modules;
}

std::vector<int> read_sources(const nlohmann::json& list, const Adjustable::Part& part,
                              const std::string& place) {
  std::set<int> known, sources;
  for (const std::vector<int>& numbering : part.numberings) known.insert(numbering.begin(), numbering.end());
  known.erase(-1);
  for (size_t i = 0; i < list.size(); ++i) {
    refuse_miswritten_number(list[i], fmt::format("{}/{}", place, i), true);
    int source =
        list[i].is_number_integer() && list[i] >= 0 && list[i] <= UINT16_MAX ? list[i].get<int>() : -1;
    // A recorded bank's source starts with the number of its system.
    constexpr int first_with_system = 1 << 11;
    if (source >= first_with_system && part.source_bits != 0) source &= part.source_bits;
    if (const auto above = known.lower_bound(source); above == known.end() || *above != source) {
      const std::set nearest{*(above == known.begin() ? above : std::prev(above)),
                             *(above == known.end() ? std::prev(above) : above)};
      refuse(fmt::format("{}/{}", place, i), fmt::format("'{}' has no such source; the nearest is {}",
                                                         part.name, fmt::join(nearest, " or ")));
    }
    sources.insert(source);
  }
  return {sources.begin(), sources.end()};
}

std::vector<std::array<int32_t, 2>> read_channels(const nlohmann::json& list, const Adjustable::Part& part,
                                                  const std::string& place) {
  // The dead and the noisy ones share a mask.
  if (list.size() > ChannelMask::most_ranges / 2)
    refuse(place, fmt::format("it has more than {} entries; write neighbours as [FIRST, LAST]",
                              ChannelMask::most_ranges / 2));
  std::vector<std::array<int32_t, 2>> ranges;
  for (const nlohmann::json& item : list) {
    const auto channel = [&](const nlohmann::json& value) {
      const int64_t number = value.is_number_integer() ? value.get<int64_t>() & part.channel_bits : -1;
      if (number >= part.first_channel && number <= part.last_channel) return static_cast<int32_t>(number);
      const std::string at = fmt::format("{}/{}", place, ranges.size());
      refuse_miswritten_number(value, at, true);
      refuse(at, fmt::format("expected a channel of '{}' from {} to {}, or two as [FIRST, LAST]", part.name,
                             part.first_channel, part.last_channel));
    };
    const bool is_range = item.is_array() && item.size() == 2;
    const int32_t first = channel(is_range ? item[0] : item), last = channel(is_range ? item[1] : item);
    if (last < first) refuse(fmt::format("{}/{}", place, ranges.size()), "the range ends before it starts");
    ranges.push_back({first, last + 1});
  }
  return ranges;
}

Faulty read_faulty(const nlohmann::json& json, const Adjustable::Part& part, bool is_dead,
                   const std::string& place) {
  std::vector<std::string> keys{"sources", "channels"};
  if (is_dead) keys.emplace_back("share");
  check_keys(as_object(json, place), keys, place);
  for (const char* key : {"channels", "share"}) {
    if (json.contains(key) && part.last_channel < 0)
      refuse(fmt::format("{}/{}", place, key), fmt::format("'{}' has only sources", part.name));
  }
  Faulty faulty{
      read_sources(member(json, "sources", nlohmann::json::value_t::array, place), part, place + "/sources"),
      {}};
  faulty.add_ranges(read_channels(member(json, "channels", nlohmann::json::value_t::array, place), part,
                                  place + "/channels"));
  const nlohmann::json share = json.value("share", nlohmann::json(0));
  refuse_miswritten_number(share, place + "/share");
  if (!share.is_number() || share < 0 || share >= 1)
    refuse(place + "/share", "expected a number from 0 to below 1: for 5%, write 0.05");
  faulty.share = static_cast<uint32_t>(share.get<double>() * 0x1p32);
  return faulty;
}

}  // namespace

void read_adjustment(const std::string& key, const nlohmann::json& value, const Adjustable& adjustable,
                     const std::string& place, Adjustments& to) {
  if (key == "polarity") {
    if (!value.is_null() && !adjustable.has_polarity) refuse(place, "this detector has no magnet");
    to.polarity = value.is_null() ? std::nullopt : std::optional(read_polarity(value, place));
    return;
  }
  const nlohmann::json members = value.is_null() ? nlohmann::json::object() : as_object(value, place);
  if (key == "beam") {
    if (!members.empty() && adjustable.beam_reach == 0)
      refuse(place, "nothing in this detector goes by the beam");
    check_keys(members, {"x", "y"}, place);
    to.beam = {};
    for (const auto& [axis, at] : members.items())
      to.beam[axis == "x" ? 0 : 1] =
          number_within(at, adjustable.beam_reach, "mm", fmt::format("{}/{}", place, axis));
    return;
  }
  for (auto& [name, part] : to.parts) {
    if (key == "align") part.modules.clear();
    if (key != "align") (key == "dead" ? part.dead : part.noisy) = {};
  }
  for (const auto& [name, own] : members.items()) {
    const std::string own_place = fmt::format("{}/{}", place, name);
    const Adjustable::Part& part = part_called(name, adjustable, own_place);
    if (key == "align") {
      to.parts[name].modules = read_modules(own, part, own_place);
    } else {
      (key == "dead" ? to.parts[name].dead : to.parts[name].noisy) =
          read_faulty(own, part, key == "dead", own_place);
    }
  }
  std::erase_if(to.parts, [&](const auto& named) { return adjustable.find(named.first) == nullptr; });
}

}  // namespace sluice
