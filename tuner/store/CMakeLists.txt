varitune_module(store
  SOURCES cache.cpp explanations.cpp journal.cpp journal_file.cpp journal_line.cpp merge.cpp serialise.cpp
          stored_space.cpp winners.cpp winners_text.cpp
  USES space variant support)
