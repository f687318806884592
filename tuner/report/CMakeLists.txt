varitune_module(report
  SOURCES charts.cpp comparisons.cpp csv.cpp facts.cpp facts_json.cpp failures.cpp html.cpp
          influences.cpp explained.cpp markdown.cpp report.cpp roofline.cpp
          rule_map.cpp study.cpp trial_table.cpp verdicts.cpp wording.cpp
  USES explain store)

varitune_resources(varitune_report report_page_files page
  page.html style.css elements.js charts.js overview.js explanation.js problem.js rule.js
  trials.js main.js)
