#include "host/output/kept_events.h"

#include <utility>

#include "host/io/mdf/bank_arrays.h"
#include "host/io/mdf/event_files.h"
#include "host/io/output_names.h"
#include "host/output/lhcb_reports.h"
#include "host/output/output_configuration.h"

namespace sluice {
namespace {

void wrap_own_banks(std::span<std::byte> banks) {
  for_each_bank(banks, [&](const RawBank& one) {
    if (!is_own_type(one.type)) return;
    const RawBank other = wrapped(one);
    const BankHeader header{BankHeader::expected_magic,
                            static_cast<uint16_t>(sizeof header + one.payload.size()), other.type,
                            other.version, other.source};
    std::memcpy(&banks[one.payload.data() - banks.data() - sizeof header], &header, sizeof header);
  });
}

// Leaves out what an earlier run said of itself, and its decision if there is a new one. In a damaged event,
// such a bank elsewhere than in front may be a raw one whose type is corrupt.
void append_raw_banks(std::vector<std::byte>& to, const RawEvent& event, bool has_decision,
                      bool has_reports) {
  size_t done = 0;
  for_each_unwrapped(event.banks, [&](const RawBank& one) {
    const size_t at = one.payload.data() - event.banks.data() - sizeof(BankHeader);
    const bool is_report = (one.type == bank::decision_reports || one.type == bank::routing_bits) &&
                           one.source == bank::hlt1_source;
    const bool is_old = (has_decision && one.type == bank::decision) || (has_reports && is_report) ||
                        (event.frames_run && is_run_bank(one.type));
    if (!is_old || (event.damage != Damage::none && at != done)) return;
    to.insert(to.end(), event.banks.data() + done, event.banks.data() + at);
    done = std::min(event.banks.size(), at + sizeof(BankHeader) + round_up(one.payload.size(), 4));
  });
  const Bytes rest = event.banks.subspan(done);
  to.insert(to.end(), rest.begin(), rest.end());
}

}  // namespace

KeptEvents::KeptEvents(const std::filesystem::path& path, const std::string& detector,
                       const Sequence& sequence, Codec codec, Journal* journal, const OutputFormat& format)
    : path_(path),
      journal_(journal),
      format_(format),
      file_(path, codec, journal != nullptr && journal->rewind()),
      lines_(sequence.lines.size()) {
  std::string text = describe_configuration(detector, sequence);
  if (journal_ != nullptr) {
    journal_->watch();
    now_ = settled_ = journal_->last();
    if (now_.position > 0 && !journal_->begun_with.empty()) text = journal_->begun_with;
    if (now_.bytes > 0) {
      for (const auto& [run, recorded] : conditions_in(partial_name(path))) conditions_.note(run);
    }
  }
  append_bank_array(configuration_, bank::configuration, bank::output_version,
                    std::vector(text.begin(), text.end()));
  if (format_.is_for_lhcb) wrap_own_banks(configuration_);
  banks_.reserve(max_event_bytes + (4 << 20));
  if (lines_ == 0) return;
  stamper_.emplace(sequence, configuration_hash(text));
  owes_configuration_ = now_.bytes == 0;
  if (format_.is_for_lhcb || !std::exchange(owes_configuration_, false)) return;
  frame(configuration_);
  // From here on, a reader can tell if the run was killed.
  file_.sync();
}

void KeptEvents::compose(const EventResult& result) {
  // Readers find an event's conditions by the run in its header. With nothing to add, that stays as it came.
  const bool is_copy = !stamper_ && result.raw.conditions->record.empty();
  last_event_ = {.banks = result.raw.banks,
                 .run = is_copy ? result.raw.record_run.value_or(result.raw.run) : result.raw.run,
                 .damage = result.raw.damage};
  if (!stamper_ && !format_.is_for_lhcb && !result.raw.frames_run) return;
  // The decision goes in front, where it is found even if the framing is broken.
  banks_.clear();
  if (stamper_) stamper_->append(banks_, result);
  if (format_.is_for_lhcb) wrap_own_banks(banks_);
  const size_t decision_bytes = banks_.size();
  const bool is_sound = result.raw.damage == Damage::none;
  const bool has_reports = stamper_ && format_.is_for_lhcb && is_sound;
  append_raw_banks(banks_, result.raw, stamper_.has_value(), has_reports);
  if (format_.is_for_lhcb && is_sound) wrap_own_banks(std::span(banks_).subspan(decision_bytes));
  const size_t raw_end = banks_.size();
  if (has_reports) {
    banks_.resize(round_up(raw_end, 4));
    append_lhcb_reports(banks_, format_, result.decision, lines_);
  }
  // Readers would refuse the record, and the event matters more than its decision.
  if (banks_.size() > max_event_bytes) {
    banks_.resize(raw_end);
    banks_.erase(banks_.begin(), banks_.begin() + static_cast<ptrdiff_t>(decision_bytes));
  }
  last_event_.banks = banks_;
  // Behind a decision, a body that did not inflate is just bytes that are no banks.
  if (stamper_ && last_event_.damage == Damage::compression) last_event_.damage = Damage::framing;
}

void KeptEvents::frame(Bytes banks) {
  if (last_ == Last::waiting && last_event_.damage != Damage::compression &&
      banks.size() + banks_.size() <= max_event_bytes) {
    banks_.insert(banks_.begin(), banks.begin(), banks.end());
    last_event_.banks = banks_;
    last_event_.frames_run = true;
    return;
  }
  if (is_closing_) write_last();
  file_.write({.banks = banks, .frames_run = format_.is_for_lhcb});
}

// For LHCb they ride in an event, so they stay owed until there is one.
void KeptEvents::frame_conditions() {
  std::vector<std::byte>& owed = conditions_.owed;
  if (owed.empty() || (format_.is_for_lhcb && last_ != Last::waiting && owed.size() < max_event_bytes / 4))
    return;
  if (format_.is_for_lhcb) wrap_own_banks(owed);
  frame(owed);
  owed.clear();
}

void KeptEvents::write_last() {
  if (last_ != Last::waiting) return;
  last_ = Last::written;
  file_.write(last_event_);
  member_bytes_ += last_event_.banks.size();
}

void KeptEvents::event(const EventResult& result) {
  if (result.position < now_.position) return;  // another file of the job had not got so far
  const bool is_kept = format_.keeps(result);
  if (is_kept) {
    write_last();
    if (conditions_.owed.empty()) settled_ = now_;
  }
  conditions_.add(result.raw);
  if (!is_kept || !format_.is_for_lhcb) frame_conditions();
  if (is_kept) {
    compose(result);
    last_ = Last::waiting;
    frame_conditions();
    if (stamper_ && std::exchange(owes_configuration_, false)) frame(configuration_);
    if (!format_.is_for_lhcb) write_last();
  }
  ++now_.totals.read;
  ++(result.flag ? now_.totals.flagged : (is_kept ? now_.totals.accepted : now_.totals.rejected));
  now_.position = result.position + 1;
  if (journal_ != nullptr) now_.content += content_hash(result.raw, result.position);
  if (last_ != Last::waiting && conditions_.owed.empty()) settled_ = now_;
  // A checkpoint shows in gzip's bytes, so there it cannot go by the clock. Without lines there is one
  // member.
  constexpr uint64_t events_per_member = 4096, bytes_per_member = 64 << 20;
  if (stamper_ && file_.is_gzipped() &&
      (now_.totals.read % events_per_member == 0 || member_bytes_ >= bytes_per_member))
    checkpoint();
}

void KeptEvents::checkpoint() {
  // A resumed run may come to the same place again, and must not add an empty member there.
  if (member_bytes_ > 0 || !file_.is_gzipped() || !format_.is_for_lhcb) file_.end_piece();
  member_bytes_ = 0;
  if (journal_ != nullptr && settled_.position > journal_->last().position) journal_->add(settled_);
}

void KeptEvents::abandon() noexcept {
  file_.keep();
  if (file_.is_gzipped() || is_closing_) return;
  try {
    checkpoint();
    write_last();
    file_.sync();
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

void KeptEvents::pause() {
  if (file_.is_gzipped() || journal_ != nullptr) return;
  write_last();
  file_.hand_over();
}

void KeptEvents::close(const RunSummary& summary, uint64_t geometry) {
  if (!file_.is_gzipped()) checkpoint();
  is_closing_ = true;
  EndOfRun& totals = now_.totals;
  totals.interrupted = summary.interrupted ? 1 : 0;
  // A resumed job has its earlier events.
  const bool has_earlier = totals.accepted + totals.rejected > 0 && !summary.interrupted;
  const Ending ending = has_earlier ? Ending::whole : ending_of(summary);
  const bool is_empty = format_.is_for_lhcb && owes_configuration_ && totals.accepted + totals.flagged == 0 &&
                        !is_written_directly(path_);
  if (stamper_ || summary.interrupted || summary.input_faults > 0) {
    if (format_.is_for_lhcb && last_ == Last::written && file_.take_back()) last_ = Last::waiting;
    std::vector<std::byte> banks;
    if (owes_configuration_) banks = configuration_;
    if (owes_configuration_ && !format_.is_for_lhcb) frame(std::exchange(banks, {}));
    banks.insert(banks.end(), conditions_.owed.begin(), conditions_.owed.end());
    const struct {
      EndOfRun totals;
      InputOfRun input;
    } end{totals, {summary.input_faults, summary.skipped_bytes, geometry}};
    append_bank(banks, {bank::end_of_run, bank::end_of_run_version, 0, std::as_bytes(std::span(&end, 1))});
    if (format_.is_for_lhcb) wrap_own_banks(banks);
    if (!is_empty) {
      frame(banks);
    } else if (may_replace_older(ending) || !exists(path_)) {
      MdfWriter beside(run_file(path_));
      beside.write({.banks = banks, .frames_run = true});
      beside.close();
    }
  }
  write_last();
  file_.end();
  now_.is_end = 1 + summary.input_faults;
  if (journal_ != nullptr) journal_->add(now_);
  file_.close(ending);
  std::error_code missing;
  if (format_.is_for_lhcb && !is_empty && may_replace_older(ending)) remove(run_file(path_), missing);
}

}  // namespace sluice
