/* The pieces of a report for people. */
#pragma once

#include "myhaul/model/catalog.h"

/* Appends a line: the title, and the text made printable. */
void mh_report_fact(GString *report, const char *title, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Appends such a line for each of the texts. */
void mh_report_facts(GString *report, const char *title, const GPtrArray *texts);
/* The cells of a table, so far its titles alone. It owns the cells that are added, which must be printable. */
GPtrArray *mh_report_cells_new(const char *const *titles, guint columns);
/* Appends `cells` row by row. The first column is set left, and the others right. */
void mh_report_table(GString *report, const GPtrArray *cells, guint columns);
/* "1 database, 5 tables, 1 view". The caller owns the result. */
char *mh_report_object_counts(const GPtrArray *objects);
