/* A character set that is named alone takes the server's default collation, anew at each use of the object. Servers
 * differ in those defaults. `defaults` is a list as in MhOrigin's `default_collations`. */
#pragma once

#include "myhaul/sql/lexer.h"

/* As recorded or, for a dump that does not say, as its server's version has them when it is installed. */
const char *mh_origin_default_collations(const MhOrigin *origin);
/* Those that its server leaves unsaid when it prints a type, whatever its settings. */
const char *mh_origin_printed_collations(const MhOrigin *origin);
/* The name in lower case, with utf8 resolved. The caller owns the results of these two. */
char *mh_default_charset(const char *defaults, const char *charset);
char *mh_default_collation(const char *defaults, const char *charset);

typedef enum {
    MH_SITE_TYPE,       /* CHARACTER SET x of a column, a variable, a table or a database */
    MH_SITE_CAST,       /* CAST(a AS CHAR CHARACTER SET x) */
    MH_SITE_CONVERSION, /* CONVERT(a USING x) */
    MH_SITE_CHAR,       /* CHAR(n USING x) */
    MH_SITE_LITERAL,    /* _x'a' */
} MhSiteForm;

/* What depends on the collation of an expression. A COLLATE after it also makes it win over any other. */
typedef enum {
    MH_USE_NONE,   /* nothing, or the collation is named */
    MH_USE_ALONE,  /* something, and it meets no collation that could win over it */
    MH_USE_COLUMN, /* a comparison with `column` */
    MH_USE_OPEN,   /* anything might */
} MhCollationUse;

/* A place in a definition that names a character set. Spans point into the definition; those it lacks are zero. */
typedef struct {
    MhSiteForm form;
    char *charset;
    MhSpan name;          /* of the character set; of a literal, its prefix */
    MhSpan shorthand;     /* NVARCHAR, NATIONAL CHAR or UNICODE, where no name is given */
    const char *longhand; /* what is left of that once the character set is spelled out */
    const char *type_end; /* where a type takes its COLLATE */
    gboolean is_printed;  /* by the server from its catalog, and not kept as text */
    MhSpan using;
    MhSpan expression;
    MhToken value; /* of a literal */
    MhCollationUse use;
    MhToken column;
} MhCollationSite;

/* MhCollationSite, in order. For a definition that has passed mh_definition_check(). */
GArray *mh_collation_sites_find(const MhObject *object);
/* Whether the object could answer differently under another default for the site's character set. */
gboolean mh_collation_site_matters(const MhCollationSite *site, const MhObject *object);
