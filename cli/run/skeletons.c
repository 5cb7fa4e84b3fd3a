/* The keypoints of the usual models. */
#include "detections.h"

#define SIDES(part) "left_" part, "right_" part
#define FINGER(name) name "_mcp", name "_pip", name "_dip", name "_tip"
#define CHAIN(from, first) \
  {from, first}, {first, (first) + 1}, {(first) + 1, (first) + 2}, { (first) + 2, (first) + 3 }
#define SKELETON(names, bones) \
  { COUNT(names), names, COUNT(bones), bones }

static const char *const coco_names[] = {
    "nose",         SIDES("eye"), SIDES("ear"),  SIDES("shoulder"), SIDES("elbow"),
    SIDES("wrist"), SIDES("hip"), SIDES("knee"), SIDES("ankle")};
static const uint8_t coco_bones[][2] = {{0, 1},   {0, 2},   {1, 3},   {2, 4},  {5, 6},  {5, 7},
                                        {7, 9},   {6, 8},   {8, 10},  {5, 11}, {6, 12}, {11, 12},
                                        {11, 13}, {13, 15}, {12, 14}, {14, 16}};
const skeleton coco_skeleton = SKELETON(coco_names, coco_bones);

static const char *const body_names[] = {"nose",
                                         "left_eye_inner",
                                         "left_eye",
                                         "left_eye_outer",
                                         "right_eye_inner",
                                         "right_eye",
                                         "right_eye_outer",
                                         SIDES("ear"),
                                         "mouth_left",
                                         "mouth_right",
                                         SIDES("shoulder"),
                                         SIDES("elbow"),
                                         SIDES("wrist"),
                                         SIDES("pinky"),
                                         SIDES("index"),
                                         SIDES("thumb"),
                                         SIDES("hip"),
                                         SIDES("knee"),
                                         SIDES("ankle"),
                                         SIDES("heel"),
                                         SIDES("foot_index")};
static const uint8_t body_bones[][2] = {{9, 10},  {11, 12}, {11, 13}, {13, 15}, {15, 19},
                                        {12, 14}, {14, 16}, {16, 20}, {11, 23}, {12, 24},
                                        {23, 24}, {23, 25}, {25, 27}, {27, 29}, {29, 31},
                                        {24, 26}, {26, 28}, {28, 30}, {30, 32}};
const skeleton body_skeleton = SKELETON(body_names, body_bones);

static const char *const hand_names[] = {"wrist",          "thumb_cmc",    "thumb_mcp",
                                         "thumb_ip",       "thumb_tip",    FINGER("index"),
                                         FINGER("middle"), FINGER("ring"), FINGER("pinky")};
static const uint8_t hand_bones[][2] = {CHAIN(0, 1),  CHAIN(0, 5),   CHAIN(5, 9),
                                        CHAIN(9, 13), CHAIN(13, 17), {0, 17}};
const skeleton hand_skeleton = SKELETON(hand_names, hand_bones);

static const char *const face_names[] = {"right_eye", "left_eye",  "nose",
                                         "mouth",     "right_ear", "left_ear"};
const skeleton face_skeleton = {COUNT(face_names), face_names, 0, NULL};

static const char *const palm_names[] = {"wrist",     "index_mcp", "middle_mcp", "ring_mcp",
                                         "pinky_mcp", "thumb_cmc", "thumb_mcp"};
const skeleton palm_skeleton = {COUNT(palm_names), palm_names, 0, NULL};
