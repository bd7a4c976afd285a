/* Presents any hl_sql_table to SQLite.
 *
 * A look-up only narrows the items to go through; SQLite still checks each row, so the rules of
 * comparison stay its own. A column gets its index when it is looked up for the second time, which
 * spares a plain WHERE the cost. */
#include <math.h>

#include "analyze/sql/database.h"
#include "analyze/sql/index.h"

enum { MOST_COLUMNS = 63, MOST_TERMS = 16 };

/* A plan is a text with two characters for each term: '0' plus the column, and one of these.
 * Its number is 0, or one more than the column that it gives the rows in the order of. */
enum { EQUAL = '=', AT_LEAST = '>', AT_MOST = '<' };

typedef struct {
    sqlite3_vtab base;
    hl_sql_database *database;
    const hl_sql_table *table;
    hl_sql_index indexes[MOST_COLUMNS];
    hl_sql_grouping groupings[MOST_COLUMNS];
    uint64_t looked_up; /* A bit for each column. */
} virtual_table;

/* The items from `at` up to `end`, or if there are entries, those that they name. */
typedef struct {
    const hl_sql_entry *entries;
    size_t at, end;
} selection;

typedef struct {
    sqlite3_vtab_cursor base;
    const hl_sql_table *table;
    selection left;
    hl_sql_row row;
    size_t parts;

    /* For rows in the order of a column. */
    const hl_sql_grouping *grouping;
    const hl_sql_group *group;
    int grouped_column;
    hl_sql_span ahead;
} cursor;

void hl_sql_result(sqlite3_context *context, hl_sql_cell cell)
{
    if (cell.type == HL_SQL_INTEGER)
        sqlite3_result_int64(context, cell.integer);
    else if (cell.type == HL_SQL_REAL)
        sqlite3_result_double(context, cell.real);
    else if (cell.type == HL_SQL_TEXT)
        sqlite3_result_text64(context, cell.text.ptr, cell.text.len,
                              SQLITE_TRANSIENT, /* NOLINT(performance-no-int-to-ptr) */
                              SQLITE_UTF8);
    else
        sqlite3_result_null(context);
}

hl_sql_cell hl_sql_cell_of(sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        return HL_SQL_NOTHING;
    if (type == SQLITE_INTEGER)
        return hl_sql_integer(sqlite3_value_int64(value));
    if (type == SQLITE_FLOAT)
        return hl_sql_real(sqlite3_value_double(value));
    const char *bytes = sqlite3_value_blob(value);
    return hl_sql_text((hl_str){bytes, (size_t)sqlite3_value_bytes(value)});
}

/* `words[2]` is the table's name. */
static int connect_table(sqlite3 *handle, void *database, int count, const char *const *words,
                         sqlite3_vtab **out, char **message)
{
    (void)count, (void)message;
    const hl_sql_table *table;
    for (size_t i = 0; (table = hl_sql_table_at(~0U, i)) && strcmp(table->name, words[2]) != 0;)
        i++;
    if (!table)
        return SQLITE_ERROR;
    hl_buf declaration = {0};
    hl_sql_declare(table, false, &declaration);
    int status = sqlite3_declare_vtab(handle, hl_buf_cstr(&declaration));
    hl_buf_free(&declaration);
    if (status != SQLITE_OK)
        return status;
    virtual_table *made = HL_NEW(virtual_table, 1);
    made->database = database;
    made->table = table;
    *out = &made->base;
    return SQLITE_OK;
}

/* Were it the same function, SQLite would offer the module's name as a table too. */
static int create_table(sqlite3 *handle, void *database, int count, const char *const *words,
                        sqlite3_vtab **out, char **message)
{
    return connect_table(handle, database, count, words, out, message);
}

static int disconnect_table(sqlite3_vtab *base)
{
    virtual_table *self = (virtual_table *)base;
    for (size_t i = 0; i < MOST_COLUMNS; i++) {
        free(self->indexes[i].at);
        hl_sql_grouping_free(&self->groupings[i]);
    }
    free(self);
    return SQLITE_OK;
}

static void note_use(const virtual_table *self, uint64_t columns)
{
    hl_sql_database *database = self->database;
    database->kinds |= self->table->kind;
    database->uses |= self->table->uses;
    for (const hl_sql_column *column = self->table->columns; column->name;
         column++, columns >>= 1) {
        if (!(columns & 1))
            continue;
        database->uses |= strcmp(column->name, "args") == 0 ? HL_SQL_USES_ARGS : 0;
        database->weighs |= strcmp(column->name, "weight") == 0;
        database->names_metric |= strcmp(column->name, "metric") == 0;
    }
}

/* What a term of the query lets an index do, or 0. */
static char relation_of(const hl_sql_table *table, sqlite3_index_info *info, int term)
{
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[term];
    if (!constraint->usable || constraint->iColumn < 0)
        return 0;
    bool ordered = table->columns[constraint->iColumn].type == HL_SQL_INTEGER;
    switch (constraint->op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        return sqlite3_stricmp(sqlite3_vtab_collation(info, term), "BINARY") == 0 ? EQUAL : 0;
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE:
        return ordered ? AT_LEAST : 0;
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE:
        return ordered ? AT_MOST : 0;
    default:
        return 0;
    }
}

/* SQLite also asks for an order for DISTINCT, whose values keep that of their first rows. */
static bool may_be_for_distinct(sqlite3_index_info *info)
{
#if SQLITE_VERSION_NUMBER >= 3038000
    return sqlite3_vtab_distinct(info) >= 2;
#else
    return info != NULL;
#endif
}

/* SQLite asks for an order only where its collation is the column's own. */
static bool can_give_order(const hl_sql_table *table, sqlite3_index_info *info)
{
    const struct sqlite3_index_orderby *order = info->aOrderBy;
    return table->classify && info->nOrderBy == 1 && !order->desc && order->iColumn >= 0 &&
           !may_be_for_distinct(info) &&
           table->classify(NULL, table->columns[order->iColumn].field, NULL, NULL);
}

static int plan_scan(sqlite3_vtab *base, sqlite3_index_info *info)
{
    const virtual_table *self = (virtual_table *)base;
    note_use(self, info->colUsed);
    const hl_sql_model *model = self->database->model;
    double all = model ? (double)self->table->items(model) + 1 : 1e6;
    double rows = all;
    double few = all;
    char plan[2 * MOST_TERMS + 1] = "";
    size_t terms = 0;
    for (int i = 0; i < info->nConstraint && terms < MOST_TERMS; i++) {
        char relation = relation_of(self->table, info, i);
        if (!relation)
            continue;
        int column = info->aConstraint[i].iColumn;
        plan[2 * terms] = (char)('0' + column);
        plan[2 * terms + 1] = relation;
        info->aConstraintUsage[i].argvIndex = (int)++terms;
        rows /= relation == EQUAL ? 8 : 4;
        hl_sql_sharing sharing = self->table->columns[column].sharing;
        if (relation == EQUAL && sharing != HL_SQL_MANY)
            few = fmin(few, sharing == HL_SQL_ITEM ? 1 : 4);
    }
    /* A name can match many rows; hoping for few would invite a join of all with all. */
    rows = fmin(fmax(rows, fmin(all, 16)), few);
    info->orderByConsumed = terms == 0 && all < HL_NONE && can_give_order(self->table, info);
    info->idxNum = info->orderByConsumed ? info->aOrderBy->iColumn + 1 : 0;
    info->estimatedRows = (sqlite3_int64)rows;
    info->estimatedCost = rows;
    info->idxStr = sqlite3_mprintf("%s", plan);
    info->needToFreeIdxStr = true;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
    const virtual_table *self = (virtual_table *)base;
    cursor *made = HL_NEW(cursor, 1);
    made->table = self->table;
    made->row.model = self->database->model;
    *out = &made->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    hl_sql_row_free(&((cursor *)base)->row);
    free(base);
    return SQLITE_OK;
}

/* The keys that the terms allow in one column, both ends included. */
typedef struct {
    int64_t low, high;
    size_t column;
} key_range;

/* Returns how many columns the terms narrow. */
static size_t gather_ranges(const hl_sql_table *table, const char *plan, sqlite3_value **values,
                            key_range *ranges)
{
    size_t count = 0;
    for (; plan[0]; plan += 2) {
        size_t column = (size_t)(plan[0] - '0');
        hl_sql_cell value = hl_sql_cell_of(*values++);
        if ((value.type == HL_SQL_TEXT && plan[1] != EQUAL) ||
            (value.type == HL_SQL_REAL && table->columns[column].type == HL_SQL_TEXT))
            continue;
        key_range *range = ranges;
        while (range < ranges + count && range->column != column)
            range++;
        if (range == ranges + count)
            ranges[count++] = (key_range){INT64_MIN, INT64_MAX, column};
        bool null = value.type == HL_SQL_NULL;
        int64_t key = null ? 0 : hl_sql_key(value);
        if (null || plan[1] != AT_MOST)
            range->low = HL_MAX(range->low, null ? INT64_MAX : key);
        if (null || plan[1] != AT_LEAST)
            range->high = HL_MIN(range->high, null ? INT64_MIN : key);
    }
    return count;
}

static selection select_ids(const virtual_table *self, const key_range *range, size_t items)
{
    const hl_sql_table *table = self->table;
    int64_t first = table->first_id ? (int64_t)table->first_id(self->database->model) : 0;
    int64_t low = HL_MAX(range->low, first);
    int64_t high = HL_MIN(range->high, first + (int64_t)items - 1);
    if (low > high)
        return (selection){0};
    return (selection){NULL, (size_t)(low - first), (size_t)(high - first) + 1};
}

static selection select_keys(virtual_table *self, const key_range *range, size_t items)
{
    if (range->low > range->high)
        return (selection){0};
    uint64_t bit = UINT64_C(1) << range->column;
    bool again = self->looked_up & bit;
    self->looked_up |= bit;
    /* An item whose rows differ in the column would come once for each key. */
    bool repeats = self->table->rows_vary && range->low != range->high;
    if (!again || repeats)
        return (selection){NULL, 0, items};
    hl_sql_index *index = &self->indexes[range->column];
    if (!index->at)
        *index = hl_sql_index_build(self->database->model, self->table,
                                    self->table->columns[range->column].field);
    return (selection){index->at, hl_sql_index_rank(index, range->low, false),
                       hl_sql_index_rank(index, range->high, true)};
}

/* The narrowest that any one column gives. Columns with few rows to a value are tried first, so
 * that the others seldom need an index. */
static selection select_items(virtual_table *self, const key_range *ranges, size_t count)
{
    enum { NARROW_ENOUGH = 8 };
    size_t items = self->table->items(self->database->model);
    selection best = {NULL, 0, items};
    for (int sharing = HL_SQL_ITEM; sharing >= HL_SQL_MANY; sharing--) {
        for (size_t i = 0; i < count && best.end - best.at > NARROW_ENOUGH; i++) {
            if ((int)self->table->columns[ranges[i].column].sharing != sharing)
                continue;
            selection found = sharing == HL_SQL_ITEM ? select_ids(self, &ranges[i], items)
                                                     : select_keys(self, &ranges[i], items);
            if (found.end - found.at < best.end - best.at)
                best = found;
        }
    }
    return best;
}

static void next_in_order(cursor *self)
{
    enum { AHEAD = 8 };
    const uint32_t *items = self->grouping->items;
    size_t at = self->left.at++;
    self->parts = 0;
    if (at >= self->left.end)
        return;
    if (at + AHEAD < self->left.end)
        self->table->prefetch(self->row.model, items[at + AHEAD], &self->ahead);
    self->group += at == self->group->end;
    self->parts = hl_sql_load(self->table, &self->row, items[at]);
}

static void start_in_order(cursor *self, virtual_table *table, int column)
{
    hl_sql_grouping *grouping = &table->groupings[column];
    if (!grouping->items)
        *grouping =
            hl_sql_grouping_build(self->row.model, self->table, self->table->columns[column].field);
    self->grouping = grouping;
    self->group = grouping->groups.at;
    self->grouped_column = column;
}

static int next_row(sqlite3_vtab_cursor *base)
{
    cursor *self = (cursor *)base;
    selection *left = &self->left;
    if (self->grouping) {
        next_in_order(self);
        return SQLITE_OK;
    }
    for (self->row.part++; self->row.part >= self->parts && left->at < left->end; left->at++)
        self->parts = hl_sql_load(self->table, &self->row,
                                  left->entries ? left->entries[left->at].item : left->at);
    return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *base, int number, const char *plan, int count,
                      sqlite3_value **values)
{
    (void)count;
    cursor *self = (cursor *)base;
    key_range ranges[MOST_TERMS];
    size_t columns = gather_ranges(self->table, plan, values, ranges);
    self->left = select_items((virtual_table *)base->pVtab, ranges, columns);
    self->parts = 0;
    self->grouping = NULL;
    if (number)
        start_in_order(self, (virtual_table *)base->pVtab, number - 1);
    return next_row(base);
}

static int at_end(sqlite3_vtab_cursor *base)
{
    const cursor *self = (cursor *)base;
    return self->row.part >= self->parts;
}

static int get_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    cursor *self = (cursor *)base;
    const hl_sql_cell *known =
        self->grouping && column == self->grouped_column ? &self->group->value : NULL;
    if (known && known->type == HL_SQL_TEXT) /* It lasts, so SQLite need not copy it. */
        sqlite3_result_text64(context, known->text.ptr, known->text.len, SQLITE_STATIC,
                              SQLITE_UTF8);
    else
        hl_sql_result(context, self->table->cell(&self->row, self->table->columns[column].field));
    return SQLITE_OK;
}

static int get_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *out)
{
    const cursor *self = (cursor *)base;
    *out = (sqlite3_int64)((uint64_t)self->row.part << 32 | self->row.item);
    return SQLITE_OK;
}

int hl_sql_add_tables(hl_sql_database *database, unsigned kinds)
{
    static const sqlite3_module module = {
        .xCreate = create_table,
        .xConnect = connect_table,
        .xBestIndex = plan_scan,
        .xDisconnect = disconnect_table,
        .xDestroy = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start_scan,
        .xNext = next_row,
        .xEof = at_end,
        .xColumn = get_column,
        .xRowid = get_rowid,
    };
    hl_buf statements = {0};
    const hl_sql_table *table;
    for (size_t i = 0; (table = hl_sql_table_at(kinds, i)); i++)
        hl_buf_printf(&statements, "CREATE VIRTUAL TABLE %s USING hotlap;", table->name);
    int status = sqlite3_create_module(database->handle, "hotlap", &module, database);
    if (status == SQLITE_OK)
        status = sqlite3_exec(database->handle, hl_buf_cstr(&statements), NULL, NULL, NULL);
    hl_buf_free(&statements);
    return status;
}
