varitune_module(store
  SOURCES cache.cpp explanations.cpp input_files.cpp journal.cpp journal_file.cpp journal_line.cpp
          merge.cpp serialise.cpp needs.cpp size_tree.cpp stored_space.cpp trial_log.cpp winners.cpp
          winners_file.cpp winners_text.cpp
  USES space variant support)
