#include "host/monitoring/alarm_board.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

namespace sluice {

nlohmann::ordered_json alarms_json(const std::vector<Alarm>& alarms) {
  auto json = nlohmann::ordered_json::array();
  for (const auto& [kind, subject, text, event, times, is_active] : alarms)
    json.push_back({{"kind", kind},
                    {"subject", subject},
                    {"text", text},
                    {"event", event},
                    {"times", times},
                    {"active", is_active}});
  return json;
}

bool AlarmBoard::may_tell() {
  constexpr int most_in_a_minute = 12;
  if (const auto now = std::chrono::steady_clock::now(); now - minute_began_ >= std::chrono::minutes(1))
    minute_began_ = now, told_ = 0;
  return told_ < most_in_a_minute;
}

void AlarmBoard::say(const std::string& text) {
  if (!may_tell()) {
    ++held_back_;
    return;
  }
  ++told_;
  tell_(text);
}

void AlarmBoard::raise(Kind kind, int64_t number, const std::string& subject, const std::string& text,
                       uint64_t event) {
  const std::scoped_lock lock(mutex_);
  Alarm& alarm =
      alarms_.try_emplace({kind, number}, Alarm{kind_names[kind], subject, "", event}).first->second;
  alarm.text = text;
  if (std::exchange(alarm.is_active, true)) return;
  ++alarm.times;
  say(fmt::format("alarm: {}", text));
}

void AlarmBoard::clear(Kind kind, int64_t number) {
  const std::scoped_lock lock(mutex_);
  const auto found = alarms_.find({kind, number});
  if (found != alarms_.end() && std::exchange(found->second.is_active, false))
    say(fmt::format("all clear: {} ({})", found->second.subject, found->second.kind));
}

void AlarmBoard::catch_up(bool is_last) {
  const std::scoped_lock lock(mutex_);
  if (held_back_ == 0 || !(is_last || may_tell())) return;
  ++told_;
  tell_(fmt::format("{} more alarms came or went; the summary and --metrics have them all",
                    std::exchange(held_back_, 0)));
}

std::vector<Alarm> AlarmBoard::raised() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Alarm> all;
  all.reserve(alarms_.size());
  for (const auto& [key, alarm] : alarms_) all.push_back(alarm);
  return all;
}

}  // namespace sluice
