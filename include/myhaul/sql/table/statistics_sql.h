/* The statements that make histograms. The caller owns each. */
#pragma once

#include "myhaul/model/catalog.h"

/* Whether the table's histograms are MariaDB's, which one statement computes. It must have some. */
gboolean mh_histograms_are_mariadbs(const MhObject *table);
char *mh_persistent_statistics_statement(const MhObject *table);
/* MySQL's: one computes a histogram from the rows, and the other sets its `data`. */
char *mh_histogram_computing_statement(const MhObject *table, const MhHistogram *histogram, gboolean updates_itself);
char *mh_histogram_setting_statement(const MhObject *table, const MhHistogram *histogram);
