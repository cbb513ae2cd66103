// The alarms that are up, and those that have been. Any thread may call it.
#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace sluice {

struct Alarm {
  std::string kind, subject, text;
  uint64_t event = 0;  // the position by which it was first raised
  uint64_t times = 0;
  bool is_active = false;
};

// As the summary has them.
nlohmann::ordered_json alarms_json(const std::vector<Alarm>& alarms);

class AlarmBoard {
 public:
  enum Kind : uint8_t { quiet_source, hot_source, beam, line_rate, stalled_input };
  static constexpr std::array kind_names{"quiet_source", "hot_source", "beam_moved", "line_rate",
                                         "stalled_input"};

  // `tell` hears of each change, but of at most a dozen in a minute.
  explicit AlarmBoard(std::function<void(const std::string&)> tell) : tell_(std::move(tell)) {}

  // `number` tells the alarms of a kind apart.
  void raise(Kind kind, int64_t number, const std::string& subject, const std::string& text, uint64_t event);
  // It allocates nothing unless the alarm was up.
  void clear(Kind kind, int64_t number);
  // Tells how many changes were held back, if the rate allows that now or it is the last chance.
  void catch_up(bool is_last);

  [[nodiscard]] std::vector<Alarm> raised() const;

 private:
  bool may_tell();
  void say(const std::string& text);

  std::function<void(const std::string&)> tell_;
  mutable std::mutex mutex_;
  std::map<std::pair<Kind, int64_t>, Alarm> alarms_;
  std::chrono::steady_clock::time_point minute_began_ = std::chrono::steady_clock::now();
  int told_ = 0;
  uint64_t held_back_ = 0;
};

}  // namespace sluice
