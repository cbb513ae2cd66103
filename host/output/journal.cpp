#include "host/output/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstring>

#include "host/io/pending_file.h"
#include "stream/error.h"

namespace sluice {

std::filesystem::path journal_name(const std::filesystem::path& output) {
  return hidden_name(".journal.", output);
}

uint64_t content_hash(const RawEvent& event, uint64_t position) {
  // A record's checksum spares another pass over its bytes. Broken text has no bytes of its own.
  const bool is_summed = event.checksum != 0 && event.damage == Damage::none;
  if (!is_summed && event.damage <= Damage::compression)
    return XXH3_64bits_withSeed(event.banks.data(), event.banks.size(), position);
  const uint32_t sum = is_summed ? event.checksum : 0;
  return XXH3_64bits_withSeed(&sum, sizeof sum, position);
}

Journal::Journal(std::filesystem::path output, const JobIdentity& job)
    : output_(std::move(output)),
      partial_(partial_name(output_)),
      path_(journal_name(output_)),
      job_(job),
      piece_(256 << 10) {
  if (is_symlink(output_)) output_ = weakly_canonical(output_);
}

Journal::~Journal() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Journal::refuse(const std::string& why) const {
  throw ConfigurationError(fmt::format("cannot resume {}: {}", output_.string(), why));
}

void Journal::check_job(std::istream& journal, const std::function<bool(uint64_t)>& fits_release) {
  JobIdentity earlier;
  journal.read(reinterpret_cast<char*>(&earlier), offsetof(JobIdentity, dates));
  if (earlier.format == JobIdentity::version_1) {
    job_bytes_ = offsetof(JobIdentity, dates);
    checkpoint_bytes_ = offsetof(Checkpoint, content);
  } else if (earlier.format == job_.format) {
    journal.read(reinterpret_cast<char*>(&earlier.dates), sizeof earlier.dates);
    has_touched_inputs_ = earlier.dates != job_.dates;
  } else {
    refuse(fmt::format("{} is not a journal of this version", path_.string()));
  }
  if (earlier.rank != job_.rank || earlier.ranks != job_.ranks)
    refuse(fmt::format("it was begun by rank {} of {}, and this is rank {} of {}", earlier.rank,
                       earlier.ranks, job_.rank, job_.ranks));
  if (earlier.configuration != job_.configuration &&
      !(earlier.format == JobIdentity::version_1 && fits_release(earlier.configuration)))
    refuse(
        "it was begun with another configuration (sequence, --set, --geometry, --validate or an option of "
        "the output)");
  if (earlier.inputs != job_.inputs)
    refuse("it was begun with other inputs, another simulation or another -n");
}

void Journal::open_output(const std::filesystem::path& file) {
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0)
    throw std::runtime_error(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
}

void Journal::recall(const FitsRelease& fits_release) {
  const bool is_partial = exists(partial_);
  if (!is_partial && !exists(output_)) return;
  open_output(is_partial ? partial_ : output_);
  std::error_code missing;
  if (const auto size = file_size(path_, missing); missing || size < offsetof(JobIdentity, dates)) {
    if (is_partial) return;
    refuse(fmt::format("it has no {}; run without --resume to replace it", path_.string()));
  }
  std::ifstream journal(path_, std::ios::binary);
  check_job(journal, [&](uint64_t hash) {
    return fits_release && fits_release(hash, is_partial ? partial_ : output_);
  });
  Checkpoint end;
  for (Checkpoint next; !end.is_end && journal.read(reinterpret_cast<char*>(&next),
                                                    static_cast<std::streamsize>(checkpoint_bytes_));) {
    const uint64_t stored = next.hash;
    if (!hash(next, last_.bytes) || next.hash != stored) break;
    (next.is_end ? end : last_) = next;
    count_ += next.is_end ? 0 : 1;
  }
  if (is_partial) return;
  if (!end.is_end || end.bytes != file_size(output_))
    refuse("it is not the file that the job left; run without --resume to replace it");
  is_finished_ = end.totals.interrupted == 0;
  if (is_finished_) last_ = end;
}

bool Journal::rewind() {
  if (count_ == 0) return false;
  if (!exists(partial_)) rename(output_, partial_);
  resize_file(path_, job_bytes_ + count_ * checkpoint_bytes_);
  resize_file(partial_, last_.bytes);
  return true;
}

void Journal::watch() { open_output(partial_); }

// False if the output ends before the checkpoint.
bool Journal::hash(Checkpoint& checkpoint, uint64_t from) {
  checkpoint.hash = XXH3_64bits(&checkpoint, offsetof(Checkpoint, hash));
  while (from < checkpoint.bytes) {
    const size_t size = std::min<uint64_t>(piece_.size(), checkpoint.bytes - from);
    if (pread(descriptor_, piece_.data(), size, static_cast<off_t>(from)) != static_cast<ssize_t>(size))
      return false;
    checkpoint.hash = XXH3_64bits_withSeed(piece_.data(), size, checkpoint.hash);
    from += size;
  }
  return true;
}

void Journal::add(Checkpoint checkpoint) {
  // Not sooner, so that a run that is refused leaves an older journal alone.
  if (!file_.is_open()) {
    file_.open(path_, std::ios::binary | (count_ > 0 ? std::ios::app : std::ios::trunc));
    if (count_ == 0) {
      file_.write(reinterpret_cast<const char*>(&job_), sizeof job_);
      checkpoint_bytes_ = sizeof checkpoint;
    }
  }
  checkpoint.bytes = std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0);
  sync_to_disk(partial_);
  if (!hash(checkpoint, last_.bytes) ||
      !file_
           .write(reinterpret_cast<const char*>(&checkpoint), static_cast<std::streamsize>(checkpoint_bytes_))
           .flush())
    throw std::runtime_error(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
  // Before the output gets its name, which counts for finished only with this.
  if (checkpoint.is_end != 0) sync_to_disk(path_);
  last_ = checkpoint;
}

}  // namespace sluice
