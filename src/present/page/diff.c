/* The blocks of the diff view: "diff" has the document, and "diff-tree" the flame graph. */
#include "present/diff_report.h"
#include "present/page/page.h"
#include "present/page/tree.h"

enum { MOST_FRAMES = 1000000 };

static void add_tree(hl_sink *sink, const hl_diff_tree *tree)
{
    hl_pack pack = {0};
    hl_ids nodes = hl_pack_tree(&pack, &tree->view, MOST_FRAMES).nodes;
    hl_numbers base = {0};
    hl_numbers new = {0};
    hl_numbers significant = {0};
    for (size_t i = 0; i < nodes.len; i++) {
        hl_diff_node node = nodes.at[i] == HL_NONE ? (hl_diff_node){0} : tree->nodes[nodes.at[i]];
        HL_PUSH(base, node.totals[HL_BASE]);
        HL_PUSH(new, node.totals[HL_NEW_SIDE]);
        HL_PUSH(significant, node.significant);
    }
    free(nodes.at);
    hl_pack_column(&pack, "base", &base);
    hl_pack_column(&pack, "new", &new);
    hl_pack_column(&pack, "significant", &significant);
    hl_html_add(sink, "diff-tree", &pack);
}

/* The page makes its own tables from the figures. */
static void drop_tables_for_people(hl_document *document)
{
    size_t kept = 0;
    for (size_t i = 0; i < document->parts.len; i++)
        if (document->parts.at[i].key || !document->parts.at[i].table)
            document->parts.at[kept++] = document->parts.at[i];
    document->parts.len = kept;
}

void hl_html_add_diff(hl_sink *sink, const hl_diff *diff, const hl_gate *gate, size_t most_rows)
{
    hl_document document = {0};
    hl_report_diff(&document, diff, gate, most_rows);
    drop_tables_for_people(&document);
    hl_pack pack = {0};
    hl_pack_document(&pack, "document", &document);
    hl_document_free(&document);
    hl_pack_text(&pack, "noun", hl_str_of(hl_diff_row_noun(diff)));
    hl_pack_value(&pack, "normalized", hl_bool(diff->normalized));
    hl_pack_value(&pack, "moreIsBetter", hl_bool(diff->more_is_better));
    hl_html_add(sink, "diff", &pack);
    if (diff->tree.view.total)
        add_tree(sink, &diff->tree);
}
