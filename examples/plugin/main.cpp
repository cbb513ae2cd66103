// Sluice as a library: runs a sequence with this project's plugin on 100 simulated events.
#include <iostream>

#include "host/commands/commands.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: my_trigger SEQUENCE BACKEND\n";
    return 2;
  }
  try {
    sluice::RunCommand command;
    command.setup.sequence = argv[1];
    command.setup.backend.name = argv[2];
    command.setup.backend.plugins = {"wide"};
    command.events = 100;
    return sluice::run(command);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
