// Runs once per job, so it is not optimised.
#include "host/job/kept_files.h"

#include "host/io/text/numbers.h"
#include "host/output/lhcb_reports.h"
#include "stream/json_file.h"
#include "stream/spelling.h"

namespace sluice {
namespace {

// A name may hold commas, so the longest that fits counts.
LineBits lines_named(std::string_view list, const Sequence& sequence, const std::string& place) {
  LineBits chosen;
  for (;; list.remove_prefix(1)) {
    const Line* found = nullptr;
    while (list.starts_with(' ')) list.remove_prefix(1);
    for (const Line& line : sequence.lines) {
      const bool fits =
          list.starts_with(line.name) && (list.size() == line.name.size() || list[line.name.size()] == ',');
      if (fits && (found == nullptr || line.name.size() > found->name.size())) found = &line;
    }
    if (found == nullptr)
      refuse(place, unknown("line", std::string(list.substr(0, list.find(','))), names_of(sequence.lines)));
    chosen.set(found - sequence.lines.data());
    list.remove_prefix(found->name.size());
    if (list.empty()) return chosen;
  }
}

OutputFormat format_of(const JobOptions& options, bool is_for_lhcb, const Sequence& sequence) {
  const bool has_reports = is_for_lhcb && !sequence.lines.empty() && !event_files_of(options).empty();
  if (!has_reports && (options.tck != 0 || options.key != 0 || !options.routing.empty()))
    throw ConfigurationError(
        "--tck, --key and --routing-bit are for the output of an LHCb sequence with lines");
  OutputFormat format{is_for_lhcb, options.key, options.tck, usual_routing(sequence)};
  std::bitset<OutputFormat::routing_bits> is_given;
  for (const std::string& text : options.routing) {
    const std::string place = "--routing-bit " + text;
    const size_t sign = text.find('=');
    const int bit = parse_field<int>(text.substr(0, sign)).value_or(-1);
    if (sign == std::string::npos || bit < 0 || bit >= OutputFormat::routing_bits)
      refuse(place, "write it as BIT=LINE,LINE, with a bit from 0 to 31");
    if (!is_given[bit]) format.routing[bit].reset();
    is_given.set(bit);
    if (sign + 1 < text.size()) format.routing[bit] |= lines_named(text.substr(sign + 1), sequence, place);
  }
  return format;
}

}  // namespace

StreamChoice::StreamChoice(const std::string& text, const std::filesystem::path& output) {
  const size_t sign = text.find('=');
  if (sign == 0 || sign == std::string::npos) refuse("--stream " + text, "write it as NAME=LINE,LINE");
  const std::string name = text.substr(0, sign);
  lines = text.substr(sign + 1);
  const bool is_file = name.ends_with(".mdf") || name.ends_with(".mdf.gz");
  file = is_file || name.find('/') != std::string::npos
             ? std::filesystem::path(name)
             : (output.empty() || is_written_directly(output) ? std::filesystem::path(name + ".mdf")
                                                              : name_with(output, name));
}

std::vector<std::filesystem::path> event_files_of(const JobOptions& options) {
  std::vector<std::filesystem::path> files;
  if (!options.output.empty()) files.push_back(options.output);
  for (const std::string& stream : options.streams)
    files.push_back(StreamChoice(stream, options.output).file);
  return files;
}

KeptFiles::KeptFiles(const JobOptions& options, bool has_given_events, const std::string& detector_name,
                     bool is_for_lhcb, const Detector& detector, const Sequence& sequence,
                     const InputShare& share, JobLog& log) {
  OutputFormat format = format_of(options, is_for_lhcb, sequence);
  JobOptions own = options;
  own.streams.clear();
  if (!options.output.empty() || options.streams.empty())
    files_.emplace_back(own, format, has_given_events, detector_name, detector, sequence, share, log);
  for (const std::string& text : options.streams) {
    const StreamChoice stream(text, options.output);
    own.output = stream.file;
    format.only = lines_named(stream.lines, sequence, "--stream " + text);
    files_.emplace_back(own, format, has_given_events, detector_name, detector, sequence, share, log);
  }
}

uint64_t KeptFiles::first() const {
  uint64_t least = UINT64_MAX;
  for (const Recovery& file : files_) least = std::min(file.first(), least);
  return least;
}

void KeptFiles::open(const std::string& detector_name, const Sequence& sequence, std::vector<Sink*>& sinks) {
  for (Recovery& file : files_) {
    file.open_output(detector_name, sequence);
    sinks.push_back(&file);
  }
}

RunSummary KeptFiles::guard(const Detector& detector, const std::function<RunSummary()>& work) {
  std::function<RunSummary()> guarded = work;
  for (Recovery& file : files_) guarded = [&, inner = guarded] { return file.guard(detector, inner); };
  return guarded();
}

}  // namespace sluice
