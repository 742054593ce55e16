#include "token_list.h"

typedef struct {
    MhToken token;
    int opener;
    int closer; /* of an opening bracket; 0 while there is none */
} Entry;

struct MhTokenList {
    GArray *entries;
    Entry end;
};

static const Entry *
entry_at(const MhTokenList *self, int at)
{
    return at >= 0 && at < mh_token_count(self) ? &g_array_index(self->entries, Entry, at) : &self->end;
}

MhTokenList *
mh_token_list_new(MhLexer lexer)
{
    MhTokenList *self = g_new(MhTokenList, 1);
    self->entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    self->end = (Entry){ .token = { .kind = MH_TOKEN_END, .text = lexer.end }, .opener = -1 };
    for (int opener = -1; !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer)) {
        int at = mh_token_count(self);
        Entry entry = { .token = lexer.token, .opener = opener };
        g_array_append_val(self->entries, entry);
        if (mh_token_is(self, at, "(")) {
            opener = at;
        } else if (opener >= 0 && mh_token_is(self, at, ")")) {
            g_array_index(self->entries, Entry, opener).closer = at;
            opener = mh_token_opener(self, opener);
        }
    }
    return self;
}

void
mh_token_list_free(MhTokenList *self)
{
    g_array_unref(self->entries);
    g_free(self);
}

int
mh_token_count(const MhTokenList *self)
{
    return (int)self->entries->len;
}

const MhToken *
mh_token_at(const MhTokenList *self, int at)
{
    return &entry_at(self, at)->token;
}

gboolean
mh_token_is(const MhTokenList *self, int at, const char *choices)
{
    return mh_token_is_any(mh_token_at(self, at), choices);
}

int
mh_token_opener(const MhTokenList *self, int at)
{
    return entry_at(self, at)->opener;
}

int
mh_token_closer(const MhTokenList *self, int opener)
{
    int closer = entry_at(self, opener)->closer;
    return closer > 0 ? closer : mh_token_count(self);
}
