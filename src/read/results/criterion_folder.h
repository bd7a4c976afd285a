/* criterion_folder.h: Criterion's target/criterion, or a part of it, as one capture. */
#ifndef HL_CRITERION_FOLDER_H
#define HL_CRITERION_FOLDER_H

#include "read/format.h"

bool hl_criterion_detect_folder(const char *path);
bool hl_criterion_read_folder(const char *path, const hl_read_request *request, hl_capture *out,
                              hl_error *err);

#endif
