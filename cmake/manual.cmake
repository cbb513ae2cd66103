# Run at build time: writes the man page sluice.1 from what the executable says to --help.

# Gives the help of the (sub)command as `help`, and as `roff`.
function(ask)
  execute_process(COMMAND ${sluice} ${ARGN} --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  set(help "${text}" PARENT_SCOPE)
  # An entry's description starts in column 30: of the same line, or of the next if the entry is too long.
  string(REPEAT " " 30 indent)
  string(REPEAT "[^\n]" 27 column)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REGEX REPLACE "\n  ([^ \n][^\n]*)\n${indent}" "\n.TP\n.B \\1\n\\\\&" text "${text}")
  string(REGEX REPLACE "\n  ([^ \n]${column})" "\n.TP\n.B \\1\n\\\\&" text "${text}")
  string(REGEX REPLACE "\nUsage: ([^\n]*)" "\n.PP\n.B \\1" text "${text}")
  string(REGEX REPLACE "\n+([A-Za-z]+:)\n" "\n.PP\n\\1\n" text "${text}")
  string(REGEX REPLACE " *\n+" "\n" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  set(roff "${text}" PARENT_SCOPE)
endfunction()

ask()
set(page ".TH SLUICE 1 \"\" \"Sluice ${version}\"
.ad l
.nh
.SH NAME
sluice \\- GPU trigger for particle physics
.SH DESCRIPTION
${roff}.SH SUBCOMMANDS
")
string(TOLOWER "${help}" help)
string(REGEX REPLACE ".*\nsubcommands:" "" help "${help}")
string(REGEX MATCHALL "\n  [a-z-]+" commands "${help}")
foreach(command IN LISTS commands)
  string(STRIP ${command} command)
  ask(${command})
  string(APPEND page ".SS sluice ${command}\n${roff}")
endforeach()
file(WRITE sluice.1 "${page}.SH EXIT STATUS
0 when done, 1 if the run failed, an input was damaged or compare found a regression, and 2 for wrong usage or configuration.
.SH FILES
Below the prefix of the installation,
.I share/doc/sluice
holds the manual, and
.I share/sluice
the sequences, detectors and samples.
")
