// Runs once per job, so it is not optimised.
#include "host/commands/launched_ranks.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "stream/error.h"
#include "stream/modules.h"

namespace sluice {
namespace {

struct RefusedElsewhere {
  int status;
};

// 0 if the launcher does not say. SLURM_NTASKS will not do: a batch script's single process has it too.
long launched_ranks() {
  if (std::getenv("SLUICE_ALONE") != nullptr) return 1;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name)) return std::max(1L, std::strtol(value, nullptr, 10));
  }
  return std::getenv("PMIX_RANK") != nullptr ? 0 : 1;
}

const RankLink* load_rank_link() {
  // Global, since MPI's own plugins look for its symbols.
  void* library = dlopen((default_module_folder() / "mpi.so").c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry = library != nullptr ? dlsym(library, "sluice_module") : nullptr;
  if (entry == nullptr) {
    throw ConfigurationError(fmt::format(
        "started as one of several ranks, but without MPI ({}); install openmpi-bin and "
        "libopenmpi-dev and build afresh, or set SLUICE_ALONE=1 if each process is a job of its own",
        dlerror()));
  }
  return reinterpret_cast<const RankLink* (*)()>(entry)();
}

}  // namespace

int LaunchedRanks::launch(const std::function<int(LaunchedRanks&)>& work) {
  LaunchedRanks ranks;
  const long launched = launched_ranks();
  if (launched == 1) return work(ranks);
  ranks.link_ = load_rank_link();
  ranks.link_->join(&ranks.index_, &ranks.count_);
  int status = 0;
  try {
    if (launched > 0 && launched != ranks.count_) {
      throw ConfigurationError(
          fmt::format("{} processes were started, but MPI joined {}; use the mpirun of "
                      "the MPI that Sluice was built with, or srun --mpi=pmix",
                      launched, ranks.count_));
    }
    status = work(ranks);
    // The launcher ends all ranks once one returns a failure.
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
    status = ranks.agree(status);
  } catch (const RefusedElsewhere& refusal) {
    status = refusal.status;
  } catch (const std::exception& error) {
    status = ranks.fail(message_of(error), exit_status_of(error));
  }
  ranks.link_->leave();
  return status;
}

const char* message_of(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) == nullptr) return error.what();
  return "out of memory; try a smaller --batch, --streams or --memory";
}

int exit_status_of(const std::exception& error) {
  return dynamic_cast<const ConfigurationError*>(&error) != nullptr ? 2 : 1;
}

void print_message(const Message& message) {
  fmt::print(stderr, "sluice: {}{}\n", message.kind == Message::Kind::warning ? "warning: " : "",
             message.text);
}

void LaunchedRanks::tell(const Message& message) {
  if (link_ == nullptr || has_started_ || message.kind != Message::Kind::note) return print_message(message);
  notes_ += message.text + '\0';
}

void LaunchedRanks::meet() {
  if (const int status = agree(0); status != 0) throw RefusedElsewhere{status};
}

void LaunchedRanks::start() {
  meet();
  has_started_ = true;
}

std::vector<std::string> LaunchedRanks::gather(const std::string& own) const {
  if (link_ == nullptr) return {own};
  const uint64_t size = own.size();
  std::vector<uint64_t> sizes(count_);
  link_->gather(&size, sizeof size, sizes.data());
  const size_t most = std::ranges::max(sizes);
  std::string padded = own, all(most * sizes.size(), '\0');
  padded.resize(most);
  link_->gather(padded.data(), static_cast<int>(most), all.data());
  std::vector<std::string> texts(sizes.size());
  for (size_t rank = 0; rank < sizes.size(); ++rank) texts[rank] = all.substr(rank * most, sizes[rank]);
  return texts;
}

// Prints all ranks' notes, and returns their worst status.
int LaunchedRanks::agree(int status) {
  std::vector<std::string> told;
  for (const std::string& text : gather(static_cast<char>(status) + notes_)) {
    status = std::max<int>(status, static_cast<uint8_t>(text[0]));
    for (size_t at = 1; index_ == 0 && at < text.size(); at = text.find('\0', at) + 1) {
      const std::string message = text.c_str() + at;
      if (std::ranges::count(told, message) == 0)
        fmt::print(stderr, "sluice: {}\n", told.emplace_back(message));
    }
  }
  notes_.clear();
  return status;
}

int LaunchedRanks::fail(const std::string& message, int status) {
  if (has_started_) {
    // The others may have days of work left, so do not wait for them.
    fmt::print(stderr, "sluice: rank {} of {}: {}\n", index_, count_, message);
    link_->abort(status);
    std::_Exit(status);
  }
  tell({Message::Kind::note, message});
  return agree(status);
}

}  // namespace sluice
