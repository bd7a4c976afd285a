/* span_tables.h: the parts of a document that rank a trace's spans. */
#ifndef HL_SPAN_TABLES_H
#define HL_SPAN_TABLES_H

#include "analyze/trace/span_ranking.h"
#include "write/document/document.h"

/* The fields `metric`, `unit`, `total` and `spans`. */
void hl_add_span_totals(hl_document *document, const hl_span_ranking *ranking);

/* A `brief` table shows people fewer columns, to leave room for the names. */
void hl_add_span_ranking(hl_document *document, const char *key, const hl_span_ranking *ranking,
                         bool brief);

#endif
