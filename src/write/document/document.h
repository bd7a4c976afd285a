/* document.h: a command's result, written as text, Markdown, CSV or JSON from the same figures.
 *
 * A document is a sequence of parts. Fields are for programs and appear only in JSON; prose is
 * for people and appears only in text and Markdown; tables appear in all, and CSV is the main
 * table alone. The document copies all text given to it, except keys and columns. */
#ifndef HL_DOCUMENT_H
#define HL_DOCUMENT_H

#include "base/number.h"
#include "io/sink.h"

typedef enum {
    HL_VALUE_NULL,
    HL_VALUE_TEXT,
    HL_VALUE_EXACT,
    HL_VALUE_REAL,
    HL_VALUE_BOOL,
    /* A table from hl_table_new, as JSON's array of objects, as the object of its first row, or as
     * the array of that row's values. Such a table holds none of these three itself. CSV leaves out
     * their columns. */
    HL_VALUE_ROWS,
    HL_VALUE_RECORD,
    HL_VALUE_TUPLE,
} hl_value_kind;

typedef struct {
    hl_value_kind kind;
    union {
        hl_str text;
        hl_fixed exact;
        double real;
        bool truth;
        const struct hl_table *table;
    };
} hl_value;

#define HL_NULL ((hl_value){HL_VALUE_NULL})

static inline hl_value hl_text(hl_str text)
{
    return (hl_value){HL_VALUE_TEXT, .text = text};
}

static inline hl_value hl_text_or_null(hl_str text)
{
    return text.len ? hl_text(text) : HL_NULL;
}

/* The same for a C string, which may be null. */
static inline hl_value hl_text_of(const char *text)
{
    return hl_text_or_null(hl_str_of(text));
}

static inline hl_value hl_exact(hl_fixed number)
{
    return (hl_value){HL_VALUE_EXACT, .exact = number};
}

static inline hl_value hl_count(uint64_t count)
{
    return hl_exact(count * HL_FIXED_ONE);
}

static inline hl_value hl_bool(bool truth)
{
    return (hl_value){HL_VALUE_BOOL, .truth = truth};
}

/* Nanoseconds, as the microseconds that traces are reported in. */
static inline hl_value hl_us_of_ns(hl_fixed ns)
{
    return hl_exact(ns * (HL_FIXED_ONE / 1000));
}

static inline hl_value hl_nested(hl_value_kind kind, const struct hl_table *table)
{
    return (hl_value){kind, .table = table};
}

/* NaN and the infinities are null. */
static inline hl_value hl_real(double number)
{
    return __builtin_isfinite(number) ? (hl_value){HL_VALUE_REAL, .real = number} : HL_NULL;
}

/* How people see a value. Programs get it unrounded, in its own unit. */
typedef enum {
    HL_AS_TEXT,
    HL_AS_NUMBER,
    HL_AS_DIGITS,  /* Ungrouped and to 15 digits, and shown even if the whole column is null. */
    HL_AS_PERCENT, /* Of a fraction. */
    HL_AS_NS,      /* A duration that is given in nanoseconds. */
    HL_AS_US,
    HL_AS_MS,
    HL_AS_SECONDS,
    HL_AS_BYTES,
} hl_style;

hl_style hl_style_of_unit(hl_str unit);
void hl_format_for_people(hl_buf *out, hl_value value, hl_style style);

struct hl_json_writer;
void hl_json_put_value(struct hl_json_writer *json, const char *key, hl_value value);

typedef struct {
    const char *key;     /* In JSON and CSV; null keeps the column from programs. */
    const char *heading; /* In text and Markdown; null keeps it from people. */
    hl_style style;
    bool is_bold; /* Its cells, in Markdown. */
} hl_column;

typedef struct hl_table {
    hl_arena *arena;
    struct hl_table *older; /* In the same document. */
    hl_column *columns;
    size_t column_count;
    HL_VEC(hl_value) cells; /* Row by row. */
} hl_table;

typedef enum {
    HL_PART_FIELD,
    HL_PART_HEADING,
    HL_PART_PARAGRAPH,
    HL_PART_ITEM,
    HL_PART_COMMAND,
    HL_PART_TABLE
} hl_part_kind;

typedef struct {
    hl_part_kind kind;
    const char *key; /* Of a field, or of a table that programs see. */
    hl_value value;  /* A field's value, or the prose. */
    hl_table *table;
    /* Only Markdown shows these two. */
    unsigned level; /* Of a heading: 1 for a page's title. 0 stands for 3, which suits a comment. */
    const size_t *bold; /* Offsets in the prose where bold type starts and ends by turns, then 0. */
} hl_part;

/* All zero is empty. */
typedef struct {
    hl_arena arena;
    HL_VEC(hl_part) parts;
    const hl_table *main_table; /* The first with a key, unless set. */
    bool rows_only;             /* JSON is the main table's array, with no object around it. */
    hl_table *newest_table;
} hl_document;

void hl_document_free(hl_document *document);
void hl_document_field(hl_document *document, const char *key, hl_value value);
/* Adds prose: a heading, a paragraph, an item of a list, or a command line. */
void hl_document_say(hl_document *document, hl_part_kind kind, const char *format, ...)
    HL_PRINTF(3);
#define hl_say(document, ...) hl_document_say(document, HL_PART_PARAGRAPH, __VA_ARGS__)
#define hl_say_heading(document, ...) hl_document_say(document, HL_PART_HEADING, __VA_ARGS__)
#define hl_say_item(document, ...) hl_document_say(document, HL_PART_ITEM, __VA_ARGS__)
#define hl_say_command(document, ...) hl_document_say(document, HL_PART_COMMAND, __VA_ARGS__)

/* A value as people see it, for use in prose. It lives as long as the document. */
const char *hl_document_figure(hl_document *document, hl_value value, hl_style style);

static inline const char *hl_document_count(hl_document *document, uint64_t count)
{
    return hl_document_figure(document, hl_count(count), HL_AS_NUMBER);
}

static inline const char *hl_document_percent(hl_document *document, double fraction)
{
    return hl_document_figure(document, hl_real(fraction), HL_AS_PERCENT);
}

static inline const char *hl_document_duration(hl_document *document, hl_fixed ns)
{
    return hl_document_figure(document, hl_us_of_ns(ns), HL_AS_US);
}

/* A value, with the column that it stands in. */
typedef struct {
    const char *key;
    hl_value value;
    const char *heading;
    hl_style style;
} hl_field;

/* The arguments `fields` and `count`, from a list of initialisers. */
#define HL_FIELDS(...) (const hl_field[]){__VA_ARGS__}, HL_COUNT(((const hl_field[]){__VA_ARGS__}))

/* A table that takes its columns from its first row:
 *
 *     HL_ADD_ROW(table, {"name", hl_text(name)}, {"us", hl_real(us), "Time", HL_AS_US}); */
hl_table *hl_add_table(hl_document *document, const char *key);
void hl_table_add_fields(hl_table *table, const hl_field *fields, size_t count);
#define HL_ADD_ROW(table, ...) hl_table_add_fields(table, HL_FIELDS(__VA_ARGS__))

/* The same, but no part: for nesting in a field or a cell. */
hl_table *hl_table_new(hl_document *document);

/* A table that states its columns. The main table must, unless it always has a row, since CSV has
 * a header even without rows. */
hl_table *hl_document_table(hl_document *document, const char *key, const hl_column *columns,
                            size_t count);

/* An object for programs, to nest in a field or a cell. */
hl_value hl_object(hl_document *document, const hl_field *fields, size_t count);

#define HL_ADD_OBJECT(document, key, ...) \
    hl_document_field(document, key, hl_object(document, HL_FIELDS(__VA_ARGS__)))

/* [low, high], for programs. */
hl_value hl_interval(hl_document *document, double low, double high);
/* One value for each column. */
void hl_table_add_row(hl_table *table, const hl_value *values);

static inline size_t hl_table_rows(const hl_table *table)
{
    return table->cells.at ? table->cells.len / table->column_count : 0;
}

static inline hl_value hl_table_cell(const hl_table *table, size_t row, size_t column)
{
    return table->cells.at[row * table->column_count + column];
}

/* Leaves the parts from index `first` on to programs alone. */
void hl_document_keep_from_people(hl_document *document, size_t first);

/* False for fields, and for tables with no rows or no headings. */
bool hl_part_is_for_people(const hl_part *part);

typedef struct {
    size_t width;   /* In columns; prose wraps here. */
    bool cut_names; /* Shorten long text cells, so that tables fit the width too. */
    bool colour;
} hl_page;

void hl_write_text(const hl_document *document, const hl_page *page, hl_sink *sink);
void hl_write_markdown(const hl_document *document, hl_sink *sink);
void hl_write_json(const hl_document *document, hl_sink *sink);
void hl_write_csv(const hl_document *document, hl_sink *sink);

#endif
