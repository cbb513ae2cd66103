// Prints the CPU targets that this processor runs, the fastest first.
#include "stream/cpu_targets.h"

#include <cstdio>

int main() {
  for (const std::string& target : sluice::cpu_targets()) std::puts(target.c_str());
}
