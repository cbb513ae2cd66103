#include "host/io/kept_events.h"

#include "host/io/bank_arrays.h"
#include "host/io/output_configuration.h"

namespace sluice {

KeptEvents::KeptEvents(const std::filesystem::path& path, const std::string& detector,
                       const Sequence& sequence, Codec codec)
    : file_(path, codec) {
  if (sequence.lines.empty()) return;
  const std::string text = describe_configuration(detector, sequence);
  stamper_.emplace(sequence, configuration_hash(text));
  std::vector<std::byte> banks;
  append_bank_array(banks, bank::configuration, bank::output_version, std::vector(text.begin(), text.end()));
  file_.write({banks});
  // From here on, a reader can tell if the run was killed.
  file_.sync();
}

void KeptEvents::event(const EventResult& result) {
  ++totals_.read;
  ++(result.flag ? totals_.flagged : (result.decision.is_kept ? totals_.accepted : totals_.rejected));
  if (result.decision.is_kept) {
    RawEvent event = result.raw;
    if (stamper_) {
      event.banks = stamper_->stamp(result);
      // Behind a decision, a body that did not inflate is just bytes that are no banks.
      if (event.damage == Damage::compression) event.damage = Damage::framing;
    }
    file_.write(event);
  }
  // A sync shows in gzip's bytes, so there it cannot go by the clock.
  constexpr uint64_t events_per_sync = 4096;
  if (stamper_ && file_.is_gzipped() && totals_.read % events_per_sync == 0) file_.sync();
}

void KeptEvents::batch(const BatchResults& results, double /*progress*/) {
  const bool is_due = results.is_latest || results.finished - last_sync_ >= std::chrono::seconds(1);
  if (file_.is_gzipped() || !is_due) return;
  last_sync_ = results.finished;
  file_.sync();
}

void KeptEvents::close(const RunSummary& summary) {
  if (stamper_) {
    totals_.interrupted = summary.interrupted ? 1 : 0;
    std::vector<std::byte> banks;
    append_bank(banks, {bank::end_of_run, bank::output_version, 0, std::as_bytes(std::span(&totals_, 1))});
    file_.write({banks});
  }
  file_.close();
}

}  // namespace sluice
