varitune_module(report
  SOURCES charts.cpp comparisons.cpp csv.cpp facts.cpp facts_json.cpp failures.cpp html.cpp
          influences.cpp markdown.cpp report.cpp study.cpp trial_table.cpp verdicts.cpp wording.cpp
  USES store)

varitune_resources(varitune_report report_page_files page
  page.html style.css elements.js charts.js overview.js problem.js trials.js main.js)
