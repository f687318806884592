varitune_module(export
  SOURCES cxx_text.cpp header.cpp header_choice.cpp selection.cpp space_file.cpp trials.cpp
  USES lookup)
varitune_optimise_less(varitune_export 1)
