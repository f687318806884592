varitune_test(search SOURCES model_test.cpp rewrite_search_test.cpp strategy_test.cpp USES search LINKS Eigen3::Eigen)
varitune_test(replay SOURCES recorded_test.cpp replay_test.cpp USES recorded search RUNS_TUNE)
