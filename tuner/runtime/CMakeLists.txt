varitune_module(runtime CUDA
  SOURCES capture.cpp captured_space.cpp context.cpp frame.cpp kernel.cpp loaded_program.cpp
          context_state.cpp dispatcher.cpp plan.cpp planner.cpp pointer_lists.cpp resizer.cpp
          serving_variants.cpp scratch.cpp signature.cpp
  USES lookup compile cuda)
