varitune_module(export SOURCES header.cpp selection.cpp space_file.cpp trials.cpp USES store)
