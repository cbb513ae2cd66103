// Runs once per job, so it is not optimised.
#include "host/report/html_report.h"

#include <nlohmann/json.hpp>

#include "stream/json_file.h"

namespace sluice {
namespace {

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

HtmlReport::HtmlReport(const Sequence& sequence, const std::filesystem::path& path,
                       const Detector* with_truth)
    : sequence_(sequence),
      with_truth_(with_truth),
      peaks_(sequence, sequence.stages.size()),
      page_("report/page.html", path),
      occupancy_(sequence),
      events_(sequence, page_.text()) {}

void HtmlReport::event(const EventResult& result) {
  occupancy_.event(result);
  events_.event(result);
  if (with_truth_ == nullptr) return peaks_.add(result, nullptr);
  SignalCandidates signal(*with_truth_, sequence_, result);
  try {
    peaks_.add(result, &signal);
  } catch (const std::runtime_error&) {
    return;  // the validation tells of malformed truth
  }
}

void HtmlReport::close(const RunReport& run, const SequenceFile& file,
                       const std::vector<std::filesystem::path>& inputs, const Detector& detector,
                       const Reference& reference) {
  // Reports are passed round, so they name no folders.
  std::vector<std::string> input_names;
  input_names.reserve(inputs.size());
  for (const std::filesystem::path& input : inputs) input_names.push_back(input.filename());
  const nlohmann::ordered_json details{{"sequence", std::filesystem::path(file.origin).stem().string()},
                                       {"inputs", input_names},
                                       {"buffers", planned_buffers(run.engine.sequence(), run.engine.plan())},
                                       {"occupancy", occupancy_.summary()},
                                       {"mass_peaks", peaks_.summary()},
                                       {"reference", nlohmann::ordered_json::parse(reference.json)},
                                       {"geometry", detector.display()}};
  const std::string data = fmt::format(R"({{"summary":{},"details":{},"events":{}}})", run.json(),
                                       json_text(details), events_.json());
  page_.close(data, run.summary.interrupted ? Ending::interrupted : Ending::whole);
}

}  // namespace sluice
