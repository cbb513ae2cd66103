# Run at build time: writes commit.cpp. Sources that merely lie inside another repository have no commit.
if(EXISTS ${source}/.git)
  execute_process(COMMAND git -C ${source} describe --always --dirty --abbrev=12 --exclude=*
    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT commit)
  set(commit unknown)
endif()
file(WRITE commit.cpp "namespace sluice {\nextern const char* const built_commit = \"${commit}\";\n}\n")
