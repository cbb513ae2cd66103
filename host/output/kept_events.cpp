#include "host/output/kept_events.h"

#include "host/io/mdf/bank_arrays.h"
#include "host/output/journal.h"
#include "host/output/output_configuration.h"

namespace sluice {

KeptEvents::KeptEvents(const std::filesystem::path& path, const std::string& detector,
                       const Sequence& sequence, Codec codec, Journal* journal)
    : journal_(journal),
      file_(path, codec, journal != nullptr && journal->rewind()),
      configuration_(describe_configuration(detector, sequence)) {
  if (journal_ != nullptr && journal_->last().position > 0 && !journal_->begun_with.empty())
    configuration_ = journal_->begun_with;
  if (journal_ != nullptr) {
    journal_->watch();
    totals_ = journal_->last().totals;
    position_ = journal_->last().position;
    content_ = journal_->last().content;
  }
  if (sequence.lines.empty()) return;
  stamper_.emplace(sequence, configuration_hash(configuration_));
  if (position_ > 0) return;
  write_configuration();
  // From here on, a reader can tell if the run was killed.
  file_.sync();
}

void KeptEvents::write_configuration() {
  std::vector<std::byte> banks;
  append_bank_array(banks, bank::configuration, bank::output_version,
                    std::vector(configuration_.begin(), configuration_.end()));
  file_.write({banks});
}

void KeptEvents::event(const EventResult& result) {
  if (result.decision.is_kept) {
    RawEvent event = result.raw;
    if (stamper_) {
      event.banks = stamper_->stamp(result);
      // Behind a decision, a body that did not inflate is just bytes that are no banks.
      if (event.damage == Damage::compression) event.damage = Damage::framing;
    }
    file_.write(event);
    member_bytes_ += event.banks.size();
  }
  ++totals_.read;
  ++(result.flag ? totals_.flagged : (result.decision.is_kept ? totals_.accepted : totals_.rejected));
  position_ = result.position + 1;
  if (journal_ != nullptr) content_ += content_hash(result.raw, result.position);
  // A checkpoint shows in gzip's bytes, so there it cannot go by the clock. Without lines there is one
  // member.
  constexpr uint64_t events_per_member = 4096, bytes_per_member = 64 << 20;
  if (stamper_ && file_.is_gzipped() &&
      (totals_.read % events_per_member == 0 || member_bytes_ >= bytes_per_member))
    checkpoint();
}

void KeptEvents::checkpoint() {
  file_.end_piece();
  member_bytes_ = 0;
  if (journal_ != nullptr && position_ > journal_->last().position)
    journal_->add({.position = position_, .totals = totals_, .content = content_});
}

void KeptEvents::abandon() noexcept {
  file_.keep();
  try {
    if (!file_.is_gzipped() && !is_closing_) checkpoint();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first fault is the one to report
  }
}

void KeptEvents::batch(const BatchResults& results, double /*progress*/) {
  if (file_.is_gzipped()) return;
  // That may hold for every batch, which is too often for the journal.
  if (results.is_latest) file_.hand_over();
  if (results.finished - last_sync_ < sync_interval_) return;
  last_sync_ = results.finished;
  // Soon at first, so that a job that keeps being killed early still gets on.
  sync_interval_ = std::min<Clock::duration>(2 * sync_interval_, std::chrono::seconds(1));
  checkpoint();
}

void KeptEvents::close(const RunSummary& summary, uint64_t geometry) {
  if (!file_.is_gzipped()) checkpoint();
  is_closing_ = true;
  totals_.interrupted = summary.interrupted ? 1 : 0;
  if (stamper_ || summary.interrupted || summary.input_faults > 0) {
    if (!stamper_) write_configuration();
    const struct {
      EndOfRun totals;
      InputOfRun input;
    } end{totals_, {summary.input_faults, summary.skipped_bytes, geometry}};
    std::vector<std::byte> banks;
    append_bank(banks, {bank::end_of_run, bank::end_of_run_version, 0, std::as_bytes(std::span(&end, 1))});
    file_.write({banks});
  }
  file_.end();
  if (journal_ != nullptr)
    journal_->add(
        {.position = position_, .totals = totals_, .is_end = 1 + summary.input_faults, .content = content_});
  // A resumed job has its earlier events.
  const bool has_earlier = totals_.accepted + totals_.rejected > 0 && !summary.interrupted;
  file_.close(has_earlier ? Ending::whole : ending_of(summary));
}

}  // namespace sluice
