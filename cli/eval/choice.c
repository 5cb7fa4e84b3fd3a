#include "choice.h"

bool choose_trials(const arguments *given, const trial_choice *choice, mlts_list *list,
                   size_t *count) {
  *list = (mlts_list){0};
  *count = 1;
  bool is_list = is_mlts_list(given->session.model);
  text_list sources = {(const char *[4]){0}, 0};
  if (is_list) sources.items[sources.count++] = "an MLTS list";
  if (given->input_files.count || choice->goldens.count) {
    sources.items[sources.count++] = given->input_files.count ? "-i" : "-e";
  }
  if (choice->data) sources.items[sources.count++] = "--data";
  if (choice->images) sources.items[sources.count++] = "--images";
  if (sources.count > 1) {
    return fail("%s and %s do not go together: each says what to run", sources.items[0],
                sources.items[1]);
  }
  if (choice->truth && !choice->images) return fail("--truth needs --images");
  if (!is_list) {
    return (!choice->names.count && !choice->assets) ||
           fail("--name and --assets need an MLTS list, a .json file, in place of the model");
  }
  if (!mlts_list_read(given->session.model, choice->assets, choice->names, list)) return false;
  *count = json_array_size(list->models);
  return true;
}

bool open_trial(const arguments *given, const trial_choice *choice, const mlts_list *list,
                size_t index, trial *tried) {
  if (list->models) return trial_from_mlts(tried, list, index, given->session);
  if (!session_open(&tried->open, &given->session)) return false;
  if (choice->images) return trial_from_images(tried, choice->images, choice->truth, false);
  if (choice->data) return trial_from_folder(tried, choice->data);
  return trial_from_files(tried, given->input_files, choice->goldens);
}
