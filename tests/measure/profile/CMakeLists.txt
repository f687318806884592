varitune_test(profile SOURCES code_map_test.cpp counter_names_test.cpp USES profile)
