varitune_test(store SOURCES journal_test.cpp merge_test.cpp winners_test.cpp USES store)
