find_package(ZLIB REQUIRED)
varitune_module(recorded
  SOURCES csv.cpp csv_cells.cpp csv_table.cpp gzip.cpp peers.cpp recorded.cpp rows.cpp
  USES store support
  LINKS ZLIB::ZLIB)
