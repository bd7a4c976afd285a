#include "base/dates.h"

#include <math.h>
#include <strings.h>

#include "base/number.h"

typedef struct {
    double numbers[3]; /* Those outside the time of day, in order. */
    size_t count;
    double month; /* From its name; 0 if it has none. */
    double seconds;
    bool has_time;
} pieces;

static double take_digits(hl_str *rest)
{
    double value = 0;
    for (; rest->len && hl_is_digit(rest->ptr[0]); *rest = hl_str_from(*rest, 1))
        value = 10 * value + (rest->ptr[0] - '0');
    return value;
}

static void take_word(hl_str *rest, pieces *date)
{
    static const char months[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    const double half_day = 12 * 3600;
    size_t length = 0;
    while (length < rest->len && hl_is_alpha(rest->ptr[length]))
        length++;
    for (size_t i = 0; length >= 3 && i < 12; i++)
        if (strncasecmp(rest->ptr, months + 3 * i, 3) == 0)
            date->month = (double)i + 1;
    if (length == 2 && strncasecmp(rest->ptr, "am", 2) == 0)
        date->seconds = fmod(date->seconds, half_day);
    if (length == 2 && strncasecmp(rest->ptr, "pm", 2) == 0)
        date->seconds = fmod(date->seconds, half_day) + half_day;
    *rest = hl_str_from(*rest, length);
}

static void take_number(hl_str *rest, pieces *date)
{
    double value = take_digits(rest);
    if (!date->has_time && hl_str_take(rest, HL_S(":"))) {
        date->has_time = true;
        date->seconds = 3600 * value + 60 * take_digits(rest);
        date->seconds += hl_str_take(rest, HL_S(":")) ? take_digits(rest) : 0;
    } else if (date->count + (date->month > 0) < HL_COUNT(date->numbers)) {
        date->numbers[date->count++] = value;
    }
}

static double rank_of(double year, double month, double day, double seconds)
{
    if (month < 1 || month > 12 || day < 1 || day > 31)
        return NAN;
    return ((year < 100 ? year + 2000 : year) * 12 + month) * 31 + day + seconds / (24 * 3600 + 1);
}

double hl_date_rank(hl_str text, hl_date_style style)
{
    double lone;
    if (hl_parse_real(text, &lone))
        return lone;
    size_t point = hl_str_find_byte(text, '.');
    if (point == 1 || point == 2) /* As in 1.2.26, which no custom writes otherwise. */
        style = HL_DAY_FIRST;
    pieces date = {0};
    while (text.len) {
        if (hl_is_digit(text.ptr[0]))
            take_number(&text, &date);
        else if (hl_is_alpha(text.ptr[0]))
            take_word(&text, &date);
        else
            text = hl_str_from(text, 1);
    }
    const double *n = date.numbers;
    bool year_leads = n[0] > 31;
    if (date.month > 0 && date.count == 2)
        return rank_of(n[!year_leads], date.month, n[year_leads], date.seconds);
    if (date.count == 2 && year_leads && n[0] < 1e4)
        return rank_of(n[0], n[1], 1, 0);
    if (date.count == 2 && year_leads) /* As in 20260131T1200. */
        return n[0] + n[1] / 1e6;
    if (date.count < 3)
        return NAN;
    if (year_leads || (style == HL_YEAR_FIRST && n[2] <= 31))
        return rank_of(n[0], n[1], n[2], date.seconds);
    if (style == HL_YEAR_FIRST)
        return NAN;
    return rank_of(n[2], n[style == HL_DAY_FIRST], n[style != HL_DAY_FIRST], date.seconds);
}
