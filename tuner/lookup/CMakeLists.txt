varitune_module(lookup
  SOURCES catalog.cpp choose.cpp embedded.cpp lookup.cpp offers.cpp result_index.cpp
  USES store variant space support)
