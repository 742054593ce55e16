/* How the target converts UTF-8 into its character sets of one byte for each character. It is asked, since its tables
 * differ from iconv's here and there. */
#pragma once

#include "myhaul/server/connection/conn.h"

/* Use it from one thread. */
typedef struct MhAlphabets MhAlphabets;
/* That of one character set. Any thread may use it. */
typedef struct MhAlphabet MhAlphabet;

/* Borrows `conn`. */
MhAlphabets *mh_alphabets_new(MhConn *conn);
void mh_alphabets_free(MhAlphabets *self);
/* Asks the server about the character sets of the table's columns, unless it has before. */
gboolean mh_alphabets_learn(MhAlphabets *self, const MhObject *table, GError **error);
/* NULL unless it has been learnt, and is such a character set. It lasts as long as `self`. */
const MhAlphabet *mh_alphabets_find(const MhAlphabets *self, const char *charset);

/* Replaces what `out` holds. Fails on text that is not UTF-8, or has a character that the alphabet lacks. */
gboolean mh_alphabet_encode(const MhAlphabet *self, MhValue utf8, GString *out);
