varitune_module(workers
  SOURCES cards.cpp channel.cpp compile_pool.cpp compiler_choice.cpp device_worker.cpp
          given_files.cpp local_executor.cpp messages.cpp prober.cpp process.cpp
          sanitizer.cpp
  USES compile gpu host profile store trial
  LINKS Threads::Threads)

varitune_program(varitune-worker SOURCES worker_main.cpp service.cpp USES workers)
varitune_optimise_less(varitune_workers 1)
varitune_optimise_less(varitune-worker 1)
