/* heap_summary.h: what `show` says of a heap profile. */
#ifndef HL_HEAP_SUMMARY_H
#define HL_HEAP_SUMMARY_H

#include "analyze/heap/sites.h"
#include "present/summary.h"

/* Adds the totals, live memory over time and the tables of sites. Programs get them as `heap`. */
bool hl_summarise_heap(hl_document *document, const hl_subject *subject,
                       const hl_view_options *options, hl_error *err);

/* For people, the sites that have most of one figure. */
void hl_show_heap_sites(hl_document *document, const hl_heap_sites *heap, hl_heap_figure figure,
                        size_t most);
/* For programs, `heap_sites`. */
void hl_list_heap_sites(hl_document *document, const hl_heap_sites *heap);

/* The commands to try next. */
void hl_add_heap_steps(hl_document *document, const hl_subject *subject);

#endif
