varitune_module(explain
  SOURCES causes.cpp costs.cpp explain.cpp limit.cpp proofs.cpp text.cpp work.cpp
  USES variant)
varitune_optimise_less(varitune_explain 0)
