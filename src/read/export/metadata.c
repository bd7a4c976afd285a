/* The table `metadata` has a row for each innermost value, under a path such as a.b[0]. This nests
 * them again. A key that itself has a dot or a bracket comes back nested, under the same path. */
#include "read/export/export.h"

void hl_export_put_cell(hl_buf *out, hl_key key, sqlite3_stmt *query, int column)
{
    int type = sqlite3_column_type(query, column);
    if (type == SQLITE_INTEGER)
        hl_args_put_int(out, key, sqlite3_column_int64(query, column));
    else if (type == SQLITE_FLOAT)
        hl_args_put_real(out, key, sqlite3_column_double(query, column));
    else if (type == SQLITE_NULL)
        hl_args_put(out, HL_ARG_NULL, key);
    else
        hl_args_put_text(out, HL_ARG_TEXT, key, hl_database_text(query, column));
}

static bool is_index(hl_str text)
{
    hl_str digits = hl_str_take(&text, HL_S("[")) ? hl_str_leading_digits(text) : HL_S("");
    text = hl_str_from(text, digits.len);
    return digits.len && (hl_str_eq(text, HL_S("]")) || hl_str_starts_in(text, "]. ]["));
}

/* Where the step that starts at `from` ends. The steps of a.b[0] are "a", ".b" and "[0]". */
static size_t end_of_step(hl_str path, size_t from)
{
    size_t at = HL_MIN(from + 1, path.len);
    while (at < path.len && path.ptr[at] != '.' && !is_index(hl_str_from(path, at)))
        at++;
    return at;
}

static hl_key key_of(hl_str path, size_t from, size_t to)
{
    if (from && path.ptr[from] == '[')
        return HL_NO_KEY;
    return (hl_key){hl_str_slice(path, from + (from > 0), to)};
}

/* As other files of traces keep them, so that those which reading finds again are told once. */
static void put_doubts(hl_export_reader *reader, hl_buf *list)
{
    sqlite3_stmt *query = hl_export_details(reader, HL_DETAIL_DOUBT);
    bool any = false;
    for (; hl_database_next(&reader->db, &query); any = true) {
        if (!any)
            hl_args_put(list, HL_ARG_ARRAY, HL_KEY(HL_DOUBTS_FACT));
        hl_export_put_cell(list, HL_NO_KEY, query, 1);
    }
    if (any)
        hl_args_put_end(list);
}

void hl_export_read_metadata(hl_export_reader *reader, hl_buf *list)
{
    HL_AUTO(hl_buf) last = {0};
    HL_AUTOFREE HL_VEC(size_t) open = {
        0}; /* The length of the path of each open object or array. */
    sqlite3_stmt *query = hl_database_select(&reader->db, "metadata", "key, value", "");
    while (hl_database_next(&reader->db, &query)) {
        hl_str path = hl_database_text(query, 0);
        /* The byte after an open path tells an object from an array. */
        for (; open.len && !hl_str_starts(path, (hl_str){last.ptr, HL_LAST(open) + 1}); open.len--)
            hl_args_put_end(list);
        size_t from = open.len ? HL_LAST(open) : 0;
        for (size_t to; (to = end_of_step(path, from)) < path.len; from = to) {
            hl_args_put(list, path.ptr[to] == '[' ? HL_ARG_ARRAY : HL_ARG_OBJECT,
                        key_of(path, from, to));
            HL_PUSH(open, to);
        }
        hl_export_put_cell(list, key_of(path, from, path.len), query, 1);
        hl_buf_set(&last, path);
    }
    for (size_t i = 0; i < open.len; i++)
        hl_args_put_end(list);
    put_doubts(reader, list);
    hl_args_put_end(list);
}
