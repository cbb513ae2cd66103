#include "host/report/html_report.h"

#include <nlohmann/json.hpp>

#include "host/io/shipped_sequences.h"

namespace sluice {
namespace {

constexpr std::string_view run_data_mark = "@run@";

// A file of share/sluice, with each line "@include FILE" replaced by that file.
std::string assembled_page(const std::string& name) {
  constexpr std::string_view include = "@include ";
  std::ifstream file(shipped_file(name));
  if (!file) {
    throw ConfigurationError(fmt::format(
        "--report: cannot read {}{}", shipped_file(name).string(),
        name.starts_with("chart.js") ? "; install Chart.js 3 (libjs-chart.js), and run CMake again" : ""));
  }
  std::string page;
  for (std::string line; std::getline(file, line);)
    page += line.starts_with(include) ? assembled_page(line.substr(include.size())) : line + '\n';
  return page;
}

// Without a "<", no text in it can end its script element or open a comment.
std::string safe_in_script(std::string_view json) {
  std::string safe;
  for (const char c : json) safe += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return safe;
}

nlohmann::ordered_json planned_buffers(const Sequence& sequence, const MemoryPlan& plan) {
  auto buffers = nlohmann::ordered_json::array();
  const auto add = [&](const std::string& name, const char* kind, size_t offset, size_t bytes, Range life) {
    buffers.push_back({{"name", name},
                       {"kind", kind},
                       {"offset", offset},
                       {"bytes", bytes},
                       {"first", life.begin},
                       {"end", life.end}});
  };
  add("state and raw banks", "input", 0, plan.raw_at + plan.raw_capacity,
      {0, static_cast<int>(sequence.stages.size())});
  for (const Buffer& buffer : plan.buffers) {
    const Slot& slot = sequence.slots[buffer.slot];
    if (slot.kind == Slot::Kind::counter) continue;
    add(sequence.label(buffer.slot), slot.kind == Slot::Kind::scratch ? "scratch" : "collection",
        buffer.offset, plan.bytes(sequence, buffer.slot), {slot.producer, slot.last_reader + 1});
  }
  return buffers;
}

}  // namespace

HtmlReport::HtmlReport(const Sequence& sequence, const std::filesystem::path& path)
    : page_(assembled_page("report/page.html")), file_(path), occupancy_(sequence), events_(sequence) {}

void HtmlReport::event(const EventResult& result) {
  occupancy_.event(result);
  events_.event(result);
}

void HtmlReport::close(const RunReport& run, const SequenceFile& file,
                       const std::vector<std::filesystem::path>& inputs, const Conditions& conditions) {
  // Reports are passed round, so they name no folders.
  std::vector<std::string> input_names;
  input_names.reserve(inputs.size());
  for (const std::filesystem::path& input : inputs) input_names.push_back(input.filename());
  const nlohmann::ordered_json details{{"sequence", std::filesystem::path(file.origin).stem().string()},
                                       {"inputs", input_names},
                                       {"buffers", planned_buffers(run.engine.sequence(), run.engine.plan())},
                                       {"occupancy", occupancy_.summary()},
                                       {"straws", displayed_straws(conditions)}};
  const std::string data = fmt::format(
      R"({{"summary":{},"details":{},"events":{}}})", run.json(),
      details.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace), events_.json());
  file_.write(page_.replace(page_.find(run_data_mark), run_data_mark.size(), safe_in_script(data)));
  file_.close();
}

}  // namespace sluice
