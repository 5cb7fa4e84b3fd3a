/* What Ultralytics packs after a model: its task, its class names and the shape of its keypoints.
 */
#ifndef CLI_EXPORTER_H
#define CLI_EXPORTER_H

#include "session.h"

/* Returns an object, which is empty for any other model. The session keeps it. */
json_t *export_notes(session *open);
/* Returns "detect", "segment", "pose" and so on, or "" if the notes name none. */
const char *exported_task(session *open);
/* How Ultralytics prepares pictures for that task, or zeros. */
picture_style exporter_style(session *open);
/* RT-DETR has the task "detect" too, but stretches its pictures and has rows of its own. */
bool is_exported_transformer(session *open);

extern const picture_style yolo_style;

#endif
