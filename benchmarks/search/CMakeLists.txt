varitune_program(search_quality SOURCES search_quality.cpp USES recorded search)
varitune_program(search_cost SOURCES search_cost.cpp USES search)
