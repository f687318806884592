#include "tools/formats/t1/convert.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <varitune/error.hpp>

#include "core/space/reader.hpp"
#include "core/support/text.hpp"
#include "tools/formats/t1/draft.hpp"

namespace varitune::t1 {
namespace {

bool has_type(const Value& value, std::string_view type) {
  if (value.is_string() || type == "string") return value.is_string() && type == "string";
  if (type == "bool") return value == Value(0) || value == Value(1);
  if (type == "uint") return !value.is_real() && !(value < Value(0));
  return type != "int" || !value.is_real();
}

void add_parameter(const Entry& parameter, Draft& draft) {
  draft.expect_keys(parameter, {"Name", "Type", "Values", "Default"});
  const std::string& name = parameter.at("Name").string();
  const Entry list = parameter.at("Values");
  const std::string text = list.json().is_array() ? dump(list.json()) : list.expression();
  if (!draft.value_lists.emplace(name, text).second) {
    parameter.refuse(fmt::format("there is already a parameter '{}'", name));
  }
  const auto type = parameter.at("Type").word({"int", "uint", "float", "double", "bool", "string"});
  std::vector<Value> values = Expression(text, list.place()).evaluate_list({});
  // KTT writes every value of a real parameter with a point, so that `1 / X` is a real division.
  const bool make_real = draft.dialect == Dialect::ktt && (type == "float" || type == "double");
  for (Value& value : values) {
    if (!has_type(value, type))
      list.refuse(fmt::format("{} is not of type {}", value.text(), type));
    if (make_real) value = value.as_double();
  }

  Json converted = make_real ? Json(values) : Json(text);
  // Neither tuner reads `Default`, and so files hold some that are not among the values.
  if (const auto given = parameter.find("Default"); given && given->json().is_primitive()) {
    Value wanted = given->json().get<Value>();
    if (type != "string") wanted = Value::parse(trim(wanted.text()));
    const auto found = std::find(values.begin(), values.end(), wanted);
    if (found != values.end() && found != values.begin()) {
      converted = {{"values", converted}, {"default", *found}};
    }
  }
  draft.space["parameters"][name] = converted;
  draft.trace("parameters." + name, parameter);
}

/// Kernel Tuner looks in the working folder, beside the T1 file, and then one folder above that.
std::string kernel_source(const Entry& entry, const Draft& draft) {
  std::string name = file_name(entry);
  if (draft.dialect == Dialect::ktt || Path(name).is_absolute()) return name;
  std::error_code error;
  if (exists(Path(name), error) && !equivalent(Path(name), draft.folder / name, error)) {
    return absolute(Path(name)).string();
  }
  const bool is_above =
      !exists(draft.folder / name, error) && exists(draft.folder / ".." / name, error);
  return is_above ? "../" + name : name;
}

std::string kernel_entry(const Entry& kernel, const Draft& draft) {
  std::vector<std::string> types;
  for (const Entry& type : kernel.items("KernelTypeNames")) types.push_back(type.string());
  std::string name = kernel.at("KernelName").string();
  if (!types.empty()) name += "<" + join(types, ", ") + ">";
  Replacements placeholders;
  for (const auto& parameter : draft.value_lists) {
    placeholders[parameter.first] = "{" + parameter.first + "}";
  }
  return replace_names(name, placeholders);
}

/// One string may hold several options, or none.
std::vector<std::string> compiler_options(const Entry& kernel) {
  std::vector<std::string> options;
  for (const Entry& entry : kernel.items("CompilerOptions")) {
    for (const std::string_view word : split(entry.string(), ' ')) {
      if (word.empty()) continue;
      const bool is_operand =
          !options.empty() && (options.back() == "-D" || options.back() == "-I");
      (is_operand ? options.back() : options.emplace_back()) += word;
    }
  }
  return options;
}

/// The keys that tell the other tuner where to run and what to write.
void review_settings(const Entry& root, const Entry& kernel, const Draft& draft) {
  if (const auto general = root.find("General")) {
    if (const auto version = general->find("FormatVersion")) {
      const Value major = Value::parse(split(version->expression(), '.').front());
      if (!major.is_integer()) version->refuse("expected a version such as 1 or 1.0.0");
      if (Value(1) < major) version->refuse("only version 1 of T1 is supported");
    }
    if (const auto objective = general->find("Objective");
        objective && to_lower(objective->string()) != "time") {
      draft.note(*objective, "the fastest variant wins, whatever the objective");
    }
    if (const auto output = general->find("OutputFile")) {
      draft.note(*output, "results go to the cache instead; `tune export` writes them to a file");
    }
  }
  if (const auto device = kernel.find("Device")) {
    draft.note(*device, "--device chooses the device instead");
  }
  if (const auto profiling = kernel.find("Profiling"); profiling && profiling->number().as_bool()) {
    profiling->refuse("collecting profiling counters is not supported");
  }
  if (const auto input = kernel.find("SimulationInput")) {
    input->refuse("simulated tuning is not supported here; use `tune replay --data` on that file");
  }
}

/// BAT still publishes files in two early drafts of T1.
void refuse_early_drafts(const Entry& root) {
  const auto refuse_key = [](const Entry& object, std::string_view old, std::string_view now) {
    if (const auto entry = object.find(old); entry && !object.find(now)) {
      entry->refuse(fmt::format(
          "this key is from a draft of T1, which is not supported; T1 1.0 has '{}'", now));
    }
  };
  refuse_key(root, "configuration_space", "ConfigurationSpace");
  refuse_key(root.at("KernelSpecification"), "blockSize", "LocalSize");
}

/// The origin of a key, or else that of the nearest key above it.
std::string origin_of(std::string key, const Draft& draft) {
  while (!draft.origins.contains(key)) {
    const std::size_t last_step = key.find_last_of(".[");
    key.resize(last_step == std::string::npos ? 0 : last_step);
  }
  return draft.origins.at(key);
}

}  // namespace

Json as_json(const std::string& expression) {
  const Value value = Value::parse(expression);
  return value.is_integer() ? Json(value) : Json(expression);
}

std::string file_name(const Entry& entry) {
  std::string name = entry.string();
  std::replace(name.begin(), name.end(), '\\', '/');
  return name;
}

void add_parameters(const Entry& configuration_space, Draft& draft) {
  draft.expect_keys(configuration_space, {"TuningParameters", "Conditions"});
  const Entry parameters = configuration_space.at("TuningParameters");
  draft.trace("parameters", parameters);
  for (const Entry& parameter : parameters.items()) add_parameter(parameter, draft);
  for (const Entry& condition : configuration_space.items("Conditions")) {
    // Its list of `Parameters` is inexact in real files; the expression says what it reads.
    draft.expect_keys(condition, {"Expression", "Parameters"});
    Json& constraints = draft.space["constraints"];
    draft.trace(fmt::format("constraints[{}]", constraints.size()), condition);
    constraints.push_back(condition.at("Expression").expression());
  }
}

void add_kernel(const Entry& kernel, Draft& draft) {
  Json& converted = draft.space["kernel"];
  converted["source"] = kernel_source(kernel.at("KernelFile"), draft);
  converted["entry"] = kernel_entry(kernel, draft);
  for (const std::string& option : compiler_options(kernel)) {
    const bool is_folder = option.starts_with("-I");
    converted[is_folder ? "include_dirs" : "options"].push_back(option.substr(is_folder ? 2 : 0));
  }
  draft.trace("kernel", kernel);
  draft.trace("kernel.source", kernel.at("KernelFile"));
  draft.trace("kernel.entry", kernel.at("KernelName"));
}

bool is_t1(const Json& document) {
  if (!document.is_object()) return false;
  const Entry root(document, "the file");
  return root.find("KernelSpecification") || root.find("ConfigurationSpace") ||
         root.find("configuration_space");
}

Space convert(const Json& document, const std::string& file, const Path& folder,
              const std::function<void(const std::string&)>& warn) {
  const Entry root(document, file);
  refuse_early_drafts(root);
  const Entry kernel = root.at("KernelSpecification");
  kernel.at("Language").word({"CUDA"});

  Draft draft{kernel.find("ProblemSize") ? Dialect::kernel_tuner : Dialect::ktt, folder,
              warn ? warn : [](const std::string&) {}};
  draft.trace("", root);
  draft.expect_keys(root, {"ConfigurationSpace", "KernelSpecification", "Search", "Budget",
                           "General", "BenchmarkConfig", "$schema"});
  draft.expect_keys(
      kernel,
      {"Language",   "KernelName",     "KernelFile",      "KernelTypeNames", "CompilerOptions",
       "GlobalSize", "GlobalSizeType", "LocalSize",       "ProblemSize",     "GridDivX",
       "GridDivY",   "GridDivZ",       "SharedMemory",    "Arguments",       "ReferenceArguments",
       "Device",     "Profiling",      "SimulationInput", "BenchmarkName",   "Stream",
       "Misc"});
  review_settings(root, kernel, draft);
  add_parameters(root.at("ConfigurationSpace"), draft);
  add_kernel(kernel, draft);
  add_launch(kernel, draft);
  add_arguments(kernel, draft);
  add_search(root, draft);
  return parse_converted_space(draft.space, file, folder,
                               [&](const std::string& key) { return origin_of(key, draft); });
}

}  // namespace varitune::t1
