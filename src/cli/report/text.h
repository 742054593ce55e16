/* The pieces of a report for people. */
#pragma once

#include "myhaul/model/catalog.h"

/* Appends a line: the title, and the text made printable. */
void mh_report_fact(GString *report, const char *title, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Appends such a line for each of the texts. */
void mh_report_facts(GString *report, const char *title, const GPtrArray *texts);
/* Appends `cells` row by row, below titles such as "Table|Rows", which it adds to them. The list must own its cells,
 * and they must be printable. The first column is set left, and the others right. */
void mh_report_table(GString *report, const char *titles, GPtrArray *cells);
/* "1 database, 5 tables, 1 view". The caller owns the result. */
char *mh_report_object_counts(const GPtrArray *objects);
