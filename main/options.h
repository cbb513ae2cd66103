// The options of `sluice run`, which other subcommands and the Python module share.
#pragma once

#include <CLI/CLI.hpp>

#include "host/commands/commands.h"

namespace sluice {

CLI::Validator whole_number(uint64_t least, uint64_t most = 1'000'000'000'000);
CLI::Validator dash_is(const char* stream);
// A dash stands for the standard output.
CLI::Option* add_written_file(CLI::App& app, const char* name, std::filesystem::path& file,
                              const char* meaning);
void add_plugins(CLI::App& app, std::vector<std::string>& plugins);
void add_loaded_plugins(CLI::App& app);
void add_setup(CLI::App& app, Setup& setup);
std::string usual_events();
std::vector<CLI::Option*> add_simulation(CLI::App& app, SimulationOptions& options);
void load_named_plugins(int argc, char** argv);
void add_geometry(CLI::App& app, std::filesystem::path& geometry);
void add_conditions(CLI::App& app, std::filesystem::path& conditions);
void add_reference(CLI::App& app, std::filesystem::path& reference);
void add_columns(CLI::App& app, ReadOptions& options);
void add_input_rate(CLI::App& app, JobOptions& options);
void add_kept_files(CLI::App& app, JobOptions& options);
CLI::App* add_run(CLI::App& parent, RunCommand& command);

}  // namespace sluice
