/* The SQL functions that hotlap adds. */
#include <math.h>

#include "analyze/sql/arg_cells.h"
#include "analyze/sql/database.h"
#include "stats/quantile.h"

/* The values of a group or window. Once one is a real, all are kept as from_real gives them. */
typedef struct {
    HL_VEC(int64_t) values;
    size_t dropped; /* From the front, as a window moves on. */
    bool reals;
    int64_t percent; /* Times HL_FIXED_ONE. */
} distribution;

static int64_t from_real(double real)
{
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return hl_orderable_bits(bits);
}

static double to_real(int64_t value)
{
    double real;
    value = hl_orderable_bits(value);
    memcpy(&real, &value, sizeof real);
    return real;
}

static bool is_number(sqlite3_value *value)
{
    int type = sqlite3_value_numeric_type(value);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void add_value(distribution *all, sqlite3_value *value)
{
    if (sqlite3_value_type(value) == SQLITE_FLOAT && !all->reals) {
        all->reals = true;
        for (size_t i = 0; i < all->values.len; i++)
            all->values.at[i] = from_real((double)all->values.at[i]);
    }
    HL_PUSH(all->values,
            all->reals ? from_real(sqlite3_value_double(value)) : sqlite3_value_int64(value));
}

/* Serves percentile(x, p) and median(x). */
static void add_to_percentile(sqlite3_context *context, int count, sqlite3_value **values)
{
    distribution *all = sqlite3_aggregate_context(context, sizeof *all);
    if (!all)
        hl_mem_exhausted();
    double given = count == 2 && is_number(values[1]) ? sqlite3_value_double(values[1]) : -1;
    given = count == 2 ? given : 50;
    /* In decimal, so that 99.9% of 1,000 values is 999 exactly. */
    int64_t percent = given >= 0 && given <= 100 ? llround(given * (double)HL_FIXED_ONE) : -1;
    if (percent < 0 || (all->values.len && percent != all->percent))
        sqlite3_result_error(context, "percentile(x, p) needs one p, from 0 to 100", -1);
    else if (is_number(values[0]))
        add_value(all, values[0]);
    else if (sqlite3_value_type(values[0]) != SQLITE_NULL)
        sqlite3_result_error(context, "percentile and median need numbers, and met a text", -1);
    all->percent = percent;
}

static void drop_from_percentile(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    distribution *all = sqlite3_aggregate_context(context, 0);
    if (all && sqlite3_value_type(values[0]) != SQLITE_NULL)
        all->dropped++;
}

static void give_percentile(sqlite3_context *context, bool last)
{
    distribution *all = sqlite3_aggregate_context(context, 0);
    if (all && all->values.len > all->dropped && all->percent >= 0) {
        size_t count = all->values.len - all->dropped;
        int64_t *values = all->values.at + all->dropped;
        int64_t *copy = last ? NULL : memcpy(HL_NEW(int64_t, count), values, count * sizeof *copy);
        hl_fixed whole = 100 * HL_FIXED_ONE;
        size_t rank = (size_t)(((hl_fixed)count * all->percent + whole - 1) / whole);
        int64_t value = hl_select_rank(copy ? copy : values, count, rank ? rank - 1 : 0);
        hl_sql_result(context, all->reals ? hl_sql_real(to_real(value)) : hl_sql_integer(value));
        free(copy);
    }
    if (all && last)
        free(all->values.at);
}

static void current_percentile(sqlite3_context *context)
{
    give_percentile(context, false);
}

static void final_percentile(sqlite3_context *context)
{
    give_percentile(context, true);
}

static hl_str text_of(sqlite3_value *value)
{
    const char *text = (const char *)sqlite3_value_text(value);
    return (hl_str){text, (size_t)sqlite3_value_bytes(value)};
}

static void find_arg(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    hl_sql_database *database = sqlite3_user_data(context);
    hl_sql_row *row = &database->scratch;
    row->model = database->model;
    if (sqlite3_value_type(values[0]) == SQLITE_NULL ||
        sqlite3_value_type(values[1]) == SQLITE_NULL)
        return;
    if (sqlite3_value_numeric_type(values[0]) != SQLITE_INTEGER) {
        sqlite3_result_error(context, "arg(span_id, path) needs a span's id first", -1);
        return;
    }
    uint64_t id = (uint64_t)sqlite3_value_int64(values[0]);
    if (id >= row->model->all_spans)
        return;
    hl_sql_find_span(row->model, id, &row->span);
    hl_arg arg;
    if (hl_span_find_arg(row->model->trace, row->span.at, text_of(values[1]), &arg))
        hl_sql_result(context, hl_sql_arg_value(row, &arg));
}

static void shorten_name(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    if (sqlite3_value_type(values[0]) == SQLITE_NULL)
        return;
    hl_buf *out = &((hl_sql_database *)sqlite3_user_data(context))->scratch.text;
    hl_namer namer = {HL_NAMES_SHORT};
    out->len = 0;
    hl_namer_spell(&namer, text_of(values[0]), true, false, out);
    hl_namer_free(&namer);
    hl_sql_result(context, hl_sql_text(hl_buf_str(out)));
}

static void free_regex(void *regex)
{
    hl_regex_free(regex);
}

/* `text REGEXP pattern` calls this with the pattern first. */
static void match_regex(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    const char *pattern = (const char *)sqlite3_value_text(values[0]);
    if (!pattern || sqlite3_value_type(values[1]) == SQLITE_NULL)
        return;
    hl_regex *kept = sqlite3_get_auxdata(context, 0);
    hl_regex *regex = kept;
    hl_error err;
    bool ok = regex || hl_regex_compile(pattern, &regex, &err);
    if (ok)
        sqlite3_result_int(context, hl_regex_matches(regex, text_of(values[1])));
    if (!ok || !hl_regex_check(regex, &err))
        sqlite3_result_error(context, err.message, -1);
    if (ok && !kept)
        sqlite3_set_auxdata(context, 0, regex, free_regex);
}

int hl_sql_add_functions(hl_sql_database *database)
{
    static const struct {
        const char *name;
        int arity;
        void (*scalar)(sqlite3_context *, int, sqlite3_value **); /* Null for the percentiles. */
    } functions[] = {
        {"arg", 2, find_arg},
        {"short_name", 1, shorten_name},
        {"regexp", 2, match_regex},
        {"percentile", 2},
        {"median", 1},
    };
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    int status = SQLITE_OK;
    for (size_t i = 0; i < HL_COUNT(functions) && status == SQLITE_OK; i++) {
        if (functions[i].scalar)
            status =
                sqlite3_create_function(database->handle, functions[i].name, functions[i].arity,
                                        flags, database, functions[i].scalar, NULL, NULL);
        else
            status = sqlite3_create_window_function(database->handle, functions[i].name,
                                                    functions[i].arity, flags, NULL,
                                                    add_to_percentile, final_percentile,
                                                    current_percentile, drop_from_percentile, NULL);
    }
    return status;
}
