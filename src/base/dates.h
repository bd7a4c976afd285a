/* dates.h: dates as people and spreadsheets write them. */
#ifndef HL_DATES_H
#define HL_DATES_H

#include "base/base.h"

/* How to read a date such as 01/02/03. One with a month's name or a leading year of four digits
 * reads the same in all. */
typedef enum { HL_DAY_FIRST, HL_MONTH_FIRST, HL_YEAR_FIRST, HL_DATE_STYLES } hl_date_style;

/* A number that rises with the date and its time of day, or NaN if that is no date in this style. A
 * lone number, such as a Unix time or a spreadsheet's serial day, is itself. Time zones are
 * ignored. */
double hl_date_rank(hl_str text, hl_date_style style);

#endif
