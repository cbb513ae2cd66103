# Read by ctest. It gives the labels tsan and asan to the tests that those builds run.

# Only these start the threads in which a race can show.
set(threaded "/simt$|^Threads[.]")
# Under a sanitizer these are slow, and add little.
set(slow_for_tsan "HardInputs[.]EveryChannelFired" "NoHitNumberWrapsAt16Bits" "HoughFinder[.](Any|Recovers)" EveryChain
  AllocatesNothing TheSameTogetherAndAlone StopsAfterMaxEvents)
# It cannot follow the fibers of SharedCollectives and the wide simt.
set(slow_for_asan SharedCollectives Physics ClueSamples OccupancyIsLike PullsAreStandard TheSameTogetherAndAlone
  "EveryChain[.](NoResultDepends|AnOversized|NoHitNumber)" "/(portable|cuda|hip|sycl|simt[0-9]+)$")
list(JOIN slow_for_tsan | slow_for_tsan)
list(JOIN slow_for_asan | slow_for_asan)

foreach(test IN LISTS sluice_tests_TESTS)
  if(test MATCHES "${threaded}" AND NOT test MATCHES "${slow_for_tsan}")
    set_tests_properties(${test} PROPERTIES LABELS tsan)
  elseif(NOT test MATCHES "${threaded}|${slow_for_asan}")
    set_tests_properties(${test} PROPERTIES LABELS asan)
  endif()
endforeach()
